"""A cell that is cut at the edge of its column, where a folded one would bury the table."""

from rich.text import Text

from wafsim.cli.layout import text


def one_line(content: str, style: str = "") -> Text:
    line = text(content, style)
    line.no_wrap, line.overflow = True, "ellipsis"
    return line
