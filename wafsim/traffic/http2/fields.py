"""Decodes the header blocks of one direction, with the table and Huffman code of hpack.

Its `Decoder` would drop the start of a block that is cut off, and copies the rest of a block for
each field, so blocks are walked here.
"""

from functools import lru_cache

from hpack import HPACKError
from hpack.huffman_table import decode_huffman
from hpack.table import HeaderTable

from wafsim.traffic.http2 import limits

Field = tuple[bytes, bytes]

_INDEXED, _ADDS_TO_TABLE, _RESIZES_TABLE = 0x80, 0x40, 0x20
_HUFFMAN = 0x80
_STATIC_FIELDS = len(HeaderTable.STATIC_TABLE)
_FIELD_COST_BYTES = 32
_LONGEST_REMEMBERED_STRING = 200

_UNDECODABLE = "an HTTP/2 header block cannot be decoded, so the rest of its connection is skipped"
TOO_LARGE = (
    "HTTP/2 headers are too large, or expand as a compression bomb does, so the rest of their "
    "connection is skipped"
)


class BlockError(Exception):
    """The table is no longer the sender's, so no later block can be decoded."""


class FieldDecoder:
    def __init__(self) -> None:
        self._table = HeaderTable()
        self._allowance = limits.MAX_HEADER_LIST_BYTES

    @property
    def held_bytes(self) -> int:
        return self._table.maxsize

    def decode(self, block: bytes, *, is_cut: bool = False) -> tuple[list[Field], int]:
        """The fields, and about how many bytes they take."""
        earned = limits.MAX_HEADER_EXPANSION * len(block)
        room = min(self._allowance + earned, limits.MAX_HEADER_LIST_BYTES)
        static, dynamic, end = HeaderTable.STATIC_TABLE, self._table.dynamic_entries, len(block)
        fields: list[Field] = []
        at = size = 0
        try:
            while at < end:
                index = block[at] - _INDEXED - 1
                field: Field | None
                if 0 <= index < _STATIC_FIELDS:
                    field, at = static[index], at + 1
                elif 0 <= index < 0x7E and index - _STATIC_FIELDS < len(dynamic):
                    field, at = dynamic[index - _STATIC_FIELDS], at + 1
                else:
                    field, at = self._any_field(block, at)
                if field:
                    fields.append(field)
                    size += len(field[0]) + len(field[1]) + _FIELD_COST_BYTES
                    if size > room:
                        raise BlockError(TOO_LARGE)
        except IndexError:
            if not is_cut:
                raise BlockError(_UNDECODABLE) from None
        except HPACKError:
            raise BlockError(_UNDECODABLE) from None
        self._allowance = min(self._allowance + earned - size, limits.MAX_HEADER_LIST_BYTES)
        return fields, size

    def _any_field(self, block: bytes, at: int) -> tuple[Field | None, int]:
        """None for a change of the table's size. Also gives the field's end."""
        first = block[at]
        if first & _INDEXED:
            index, at = _integer(block, at, 0x7F)
            return self._table.get_by_index(index), at
        if first & (_ADDS_TO_TABLE | _RESIZES_TABLE) == _RESIZES_TABLE:
            # The sender's word counts, whatever SETTINGS allowed.
            size, at = _integer(block, at, 0x1F)
            if size > limits.MAX_HEADER_TABLE_BYTES:
                raise BlockError(TOO_LARGE)
            self._table.maxsize = size
            return None, at
        index, at = _integer(block, at, 0x3F if first & _ADDS_TO_TABLE else 0x0F)
        name, at = (self._table.get_by_index(index)[0], at) if index else _string(block, at)
        value, at = _string(block, at)
        if first & _ADDS_TO_TABLE:
            self._table.add(name, value)
        return (name, value), at


_remembered_huffman = lru_cache(maxsize=1024)(decode_huffman)


def _string(block: bytes, at: int) -> tuple[bytes, int]:
    """Its value and end."""
    length, start = _integer(block, at, 0x7F)
    end = start + length
    if end > len(block):
        raise IndexError
    if not block[at] & _HUFFMAN:
        return block[start:end], end
    decode = _remembered_huffman if length <= _LONGEST_REMEMBERED_STRING else decode_huffman
    return decode(block[start:end]), end


def _integer(block: bytes, at: int, prefix: int) -> tuple[int, int]:
    """Its value and end."""
    value = block[at] & prefix
    if value < prefix:
        return value, at + 1
    for shift in range(0, 35, 7):
        at += 1
        value += (block[at] & 0x7F) << shift
        if block[at] < 0x80:
            return value, at + 1
    raise BlockError(_UNDECODABLE)
