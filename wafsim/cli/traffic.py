"""The arguments that name traffic and say how to read it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import click

from wafsim.cli.options import INPUT, together
from wafsim.model.read_options import ReadOptions

if TYPE_CHECKING:
    from wafsim.traffic import Source

traffic_options = together(
    click.argument("traffic", nargs=-1, type=INPUT),
    click.option("--benign", multiple=True, type=INPUT, help="More traffic, labelled benign."),
    click.option("--attack", multiple=True, type=INPUT, help="More traffic, labelled attack."),
    click.option(
        "--labels",
        multiple=True,
        type=INPUT,
        metavar="FILE",
        help="Labels by request id or by client, as CSV or JSON Lines.",
    ),
    click.option("--strict", is_flag=True, help="Stop at a bad line or packet; do not skip it."),
    click.option(
        "--log-format",
        metavar="STRING",
        help="The layout of an access log: nginx's log_format or Apache's LogFormat.",
    ),
    click.option(
        "--keylog",
        "keylogs",
        multiple=True,
        type=INPUT,
        metavar="FILE",
        help="A TLS key log (SSLKEYLOGFILE), to decrypt captures.",
    ),
    click.option(
        "--client-header",
        metavar="NAME",
        help="Take the client's address from this header, such as X-Forwarded-For.",
    ),
    click.option(
        "--trusted-proxy",
        "trusted_proxies",
        multiple=True,
        metavar="RANGE",
        help="Your public proxies. The client is then the last address that is not theirs.",
    ),
    click.option(
        "--host", "hosts", multiple=True, metavar="NAME", help="Only this host; * is a wildcard."
    ),
    click.option(
        "--path",
        "paths",
        multiple=True,
        metavar="PATH",
        help="Only this path and what is below it.",
    ),
    click.option(
        "--since", metavar="TIME", help="Only from this time on: ISO 8601, UTC by default."
    ),
    click.option("--until", metavar="TIME", help="Only before this time."),
)


@dataclass(frozen=True, slots=True, kw_only=True)
class TrafficArguments(ReadOptions):
    traffic: tuple[str, ...] = ()
    benign: tuple[str, ...] = ()
    attack: tuple[str, ...] = ()

    def sources(self) -> list["Source"]:
        from wafsim.traffic import labelled_sources

        return labelled_sources(self.traffic, self.benign, self.attack)
