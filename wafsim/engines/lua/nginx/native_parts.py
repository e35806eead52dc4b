"""The parts of `ngx.re`, the codecs and the libraries that need Python."""

from wafsim.engines.lua.vm import Vm


def expose_native_parts(vm: Vm) -> None:
    pass
