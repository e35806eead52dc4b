"""What the user says about how traffic is to be read."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """With `strict`, the first record that would be skipped raises `WafsimError` instead.

    `log_format` is a server's own format string, and `keylogs` are paths of TLS key logs.
    `client_header` names the header with the real client, behind any `trusted_proxies`.
    `labels` are paths of labels files. The rest select exchanges, and are as the user typed them.
    """

    strict: bool = False
    log_format: str | None = None
    keylogs: tuple[str, ...] = ()
    client_header: str | None = None
    trusted_proxies: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    since: str | None = None
    until: str | None = None
    labels: tuple[str, ...] = ()


DEFAULTS = ReadOptions()
