"""XML on libxml2, as in ModSecurity. No external entity or DTD is ever loaded."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from lxml import etree

_STRING_VALUE = etree.XPath("string()", smart_strings=False)


@dataclass(frozen=True, slots=True)
class ParsedXml:
    """After an error, `document` holds what came before it, which rules still inspect."""

    document: etree._ElementTree | None
    error: str | None = None
    exceeded_limit: bool = False


def parse_xml(body: bytes) -> ParsedXml:
    parser = etree.XMLPullParser(
        events=("start",),
        resolve_entities=False,
        no_network=True,
        load_dtd=False,
        strip_cdata=False,
    )
    faults = []
    try:
        parser.feed(body)
        parser.close()
    except etree.XMLSyntaxError as error:
        # Lesser errors, such as an undeclared namespace prefix, leave a document well-formed.
        logged = list(parser.feed_error_log)
        faults = [each.message for each in logged if each.level_name == "FATAL"]
        faults = faults if logged else [str(error)]
    root = next((element for _, element in parser.read_events()), None)
    document = root.getroottree() if isinstance(root, etree._Element) else None
    if document is None and not faults:
        faults = ["no root element"]
    limit_words = ("amplification", "entity reference loop", "excessive depth", "huge", "limit")
    exceeded = any(word in fault.lower() for fault in faults for word in limit_words)
    return ParsedXml(document, faults[0] if faults else None, exceeded)


def compile_xpath(
    expression: str, namespaces: Mapping[str, str]
) -> Callable[[etree._ElementTree], list[bytes]]:
    """A function that gives the text of each selected node. Raises ValueError on bad syntax."""
    try:
        xpath = etree.XPath(expression, namespaces=dict(namespaces), smart_strings=False)
    except (etree.XPathError, TypeError) as error:
        raise ValueError(str(error)) from None

    def select(document: etree._ElementTree) -> list[bytes]:
        try:
            nodes = xpath(document)
        except etree.XPathError:
            return []
        return [_text_of(node).encode() for node in nodes] if isinstance(nodes, list) else []

    return select


def _text_of(node: object) -> str:
    if isinstance(node, etree._Element):
        return str(_STRING_VALUE(node)) if isinstance(node.tag, str) else node.text or ""
    # A namespace node comes as its prefix and address.
    return str(node[1] if isinstance(node, tuple) else node)
