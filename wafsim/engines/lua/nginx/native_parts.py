"""The parts of `ngx.re`, the codecs and the libraries that need Python."""

import hashlib
import hmac

from wafsim.engines.lua.nginx import wheel_regex
from wafsim.engines.lua.vm import Vm

_DIGESTS = {
    name.encode(): getattr(hashlib, name)
    for name in ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")
}


def expose_native_parts(vm: Vm) -> None:
    # A server calls OpenSSL for these, as Python does.
    vm.expose("hmac_sha1", lambda key, text: hmac.digest(key, text, "sha1"), counted=True)
    vm.expose("digest", lambda name, text: _DIGESTS[name](text).digest(), counted=True)

    matcher = wheel_regex.Matcher()
    vm.expose("regex_version", wheel_regex.version)
    vm.expose("regex_compile", wheel_regex.compile_pattern, counted=True)
    vm.expose("regex_names", wheel_regex.group_names)
    vm.expose("regex_prepare", matcher.prepare)
    vm.expose("regex_run", matcher.run, counted=True)
    vm.expose("regex_result", matcher.result)
