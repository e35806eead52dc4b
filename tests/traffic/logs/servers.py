"""Real servers on loopback, each set up to write its access logs."""

import os

from tests.apache import loading
from tests.needs import program
from tests.nginx import running


def apache_logging(directives):
    modules = loading("mpm_event", "authz_core")
    config = [
        "ServerRoot @home@\nServerName shop.example\nListen 127.0.0.1:@port@",
        "PidFile pid\nDefaultRuntimeDir @home@\nDocumentRoot @home@\nErrorLog error.log",
        *modules,
        "User nobody\nGroup nogroup" if os.geteuid() == 0 else "",
        # One thread, so that lines come in the order of the requests.
        "ServerLimit 1\nThreadsPerChild 1\nMaxRequestWorkers 1\nHttpProtocolOptions Unsafe",
        directives,
    ]
    command = [program("apache2", "apache2-bin"), "-X", "-f", "@config@"]
    return running(command, "\n".join(config) + "\n")


def haproxy_logging(frontend, log_format="rfc3164"):
    config = f"""
        global
            log stdout format {log_format} local0
            nbthread 1
        frontend shop
            bind 127.0.0.1:@port@
            mode http
            log global
            timeout client 20s
            option dontlognull
            option accept-invalid-http-request
            {frontend}
            http-request return status 200
    """
    return running([program("haproxy", "haproxy"), "-db", "-f", "@config@"], config + "\n")


def caddy_logging(encoder):
    config = f"""
        {{
            admin off
            auto_https off
        }}
        http://:@port@ {{
            bind 127.0.0.1
            respond ok
            log {{
                output file @home@/access.log
                format {encoder}
            }}
        }}
    """
    command = [program("caddy", "caddy"), "run", "--adapter", "caddyfile", "--config", "@config@"]
    return running(command, config)
