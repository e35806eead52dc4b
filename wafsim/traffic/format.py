"""What a traffic format provides."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from wafsim.model.exchange import Exchange
from wafsim.traffic.content import Content
from wafsim.traffic.reading import Reading


@dataclass(frozen=True, slots=True)
class Format:
    """`recognises` looks at the content's `head` or `sample` only. `read` makes new exchanges."""

    name: str
    recognises: Callable[[Content], bool]
    read: Callable[[Content, Reading], Iterator[Exchange]]
