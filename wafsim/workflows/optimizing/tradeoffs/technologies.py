"""Drops the rules for a technology of which the traffic shows no sign. CRS's tags tell them."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from wafsim.model.exchange import Exchange
from wafsim.model.paths import split_uri
from wafsim.workflows.optimizing.compiler.dropping import without
from wafsim.workflows.optimizing.compiler.program import Program
from wafsim.workflows.optimizing.tradeoffs.offer import Offer, only_detecting


class Technology(NamedTuple):
    """Its signs are patterns: for a path that was served, and for the headers in `_TELLING`."""

    title: str
    tags: tuple[str, ...]
    paths: bytes
    headers: bytes


TECHNOLOGIES = {
    "php": Technology(
        "PHP",
        ("language-php",),
        rb"\.(?:php\d?|phtml)\b|/wp-(?:admin|content|includes|json)/",
        rb"php|wordpress|wp-settings|laravel|drupal|joomla|symfony|nextcloud|oc_session",
    ),
    "java": Technology(
        "Java",
        ("language-java", "platform-tomcat"),
        rb"\.(?:jsp|jspx|jsf|do|action)\b|;jsessionid|/faces/|\.faces\b",
        rb"jsessionid|servlet|tomcat|coyote|jetty|jboss|wildfly|undertow|weblogic|websphere",
    ),
    "windows": Technology(
        "Windows, IIS and ASP.NET",
        ("platform-windows", "platform-iis", "language-powershell", "language-aspnet"),
        rb"\.(?:aspx?|ashx|asmx|axd|svc)\b",
        rb"asp\.?net|aspsessionid|aspxauth|microsoft-|kestrel|win32|win64",
    ),
    "node": Technology(
        "Node.js",
        ("language-javascript", "platform-nodejs"),
        rb"/_next/|/_nuxt/|/socket\.io/",
        rb"express|connect\.sid|next\.js|next-auth|nuxt|sails",
    ),
    "ruby": Technology(
        "Ruby",
        ("language-ruby",),
        rb"\.(?:rb|erb)\b|/rails/",
        rb"rails|rack\.|puma|passenger|unicorn",
    ),
    "perl": Technology(
        "Perl", ("language-perl",), rb"\.(?:pl|cgi)\b|/cgi-bin/", rb"perl|mojolicious"
    ),
}
_TELLING = (b"cookie", b"set-cookie", b"server", b"x-powered-by", b"x-generator")
_FIRST_ERROR = 400


def unseen(traffic: Iterable[Exchange], runs: Collection[str]) -> list[str]:
    signs = {
        name: (re.compile(each.paths).search, re.compile(each.headers).search)
        for name, each in TECHNOLOGIES.items()
        if name not in runs
    }
    for exchange in traffic:
        response = exchange.response
        # Scanners ask every site for every technology.
        is_served = response is None or response.status < _FIRST_ERROR
        path = split_uri(exchange.uri)[1].lower() * is_served
        headers = (*exchange.headers, *(response.headers if response else ()))
        told = b"\n".join(value for name, value in headers if name.lower() in _TELLING).lower()
        signs = {n: each for n, each in signs.items() if not (each[0](path) or each[1](told))}
    return list(signs)


def offers(program: Program, name: str) -> Iterator[Offer]:
    technology = TECHNOLOGIES[name]
    others = {tag for each in TECHNOLOGIES.values() for tag in each.tags} - set(technology.tags)
    tagged = [
        place
        for place, rule in enumerate(program.rules)
        if set(technology.tags) & set(rule.tags)
        and not {*others, "platform-unix"} & set(rule.tags)
        and place not in program.pinned
    ]
    if places := only_detecting(program, tagged):
        yield Offer(
            f"technology:{name}",
            f"Drop the rules for {technology.title}",
            f"Attacks on {technology.title} are no longer found. Traffic cannot show what runs "
            f"behind the site: if any part of it uses that, add --runs {name}.",
            lambda source: without(source, places),
            tuple(program.rules[place].id for place in places),
            (f"No path, cookie or response header of this traffic points to {technology.title}.",),
        )
