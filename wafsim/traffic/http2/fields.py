"""Decodes the header blocks of one direction with hpack, a field at a time.

That keeps the start of a block that is cut off, and lets a common field be decoded only once.
"""

from functools import lru_cache

import hpack

from wafsim.traffic.http2 import limits

Field = tuple[bytes, bytes]

_INDEXED, _ADDS_TO_TABLE, _RESIZES_TABLE = 0x80, 0x40, 0x20
_STATIC_ENTRIES = 61
_FIELD_COST_BYTES = 32
_LONGEST_REMEMBERED_FIELD = 200

_UNDECODABLE = "an HTTP/2 header block cannot be decoded, so the rest of its connection is skipped"
TOO_LARGE = (
    "HTTP/2 headers are too large, or expand as a compression bomb does, so the rest of their "
    "connection is skipped"
)


class BlockError(Exception):
    """The table is no longer the sender's, so no later block can be decoded."""


class FieldDecoder:
    def __init__(self) -> None:
        self._decoder = hpack.Decoder(limits.MAX_HEADER_LIST_BYTES)
        # A sender announces its table's size in the block, whatever SETTINGS allowed.
        self._decoder.max_allowed_table_size = limits.MAX_HEADER_TABLE_BYTES
        self._allowance = limits.MAX_HEADER_LIST_BYTES

    @property
    def held_bytes(self) -> int:
        return self._decoder.header_table_size

    def decode(self, block: bytes, *, is_cut: bool = False) -> tuple[list[Field], int]:
        """The fields, and about how many bytes they take."""
        earned = limits.MAX_HEADER_EXPANSION * len(block)
        room = min(self._allowance + earned, limits.MAX_HEADER_LIST_BYTES)
        by_index = self._decoder.header_table.get_by_index
        fields: list[Field] = []
        at = size = 0
        try:
            while at < len(block):
                if _INDEXED < block[at] < 0xFF:
                    field: Field | None = by_index(block[at] - _INDEXED)
                    at += 1
                else:
                    field, at = self._long_field(block, at)
                if field:
                    fields.append(field)
                    size += len(field[0]) + len(field[1]) + _FIELD_COST_BYTES
                    if size > room:
                        raise BlockError(TOO_LARGE)
        except IndexError:
            if not is_cut:
                raise BlockError(_UNDECODABLE) from None
        except hpack.OversizedHeaderListError:
            raise BlockError(TOO_LARGE) from None
        except hpack.HPACKError:
            raise BlockError(_UNDECODABLE) from None
        self._allowance = min(self._allowance + earned - size, limits.MAX_HEADER_LIST_BYTES)
        return fields, size

    def _long_field(self, block: bytes, start: int) -> tuple[Field | None, int]:
        """None for a change of the table's size. Also gives the field's end."""
        first = block[start]
        if first & _INDEXED:
            end = _integer(block, start, 0x7F)[1]
        elif first & (_ADDS_TO_TABLE | _RESIZES_TABLE) == _RESIZES_TABLE:
            end = _integer(block, start, 0x1F)[1]
        else:
            name, end = _integer(block, start, 0x3F if first & _ADDS_TO_TABLE else 0x0F)
            for _ in range(1 if name else 2):
                length, end = _integer(block, end, 0x7F)
                end += length
            if end > len(block):
                raise IndexError
            is_stateless = not first & _ADDS_TO_TABLE and name <= _STATIC_ENTRIES
            if is_stateless and end - start <= _LONGEST_REMEMBERED_FIELD:
                return _remembered_field(block[start:end]), end
        return _one_field(self._decoder, block[start:end]), end


def _one_field(decoder: hpack.Decoder, encoded: bytes) -> Field | None:
    for name, value in decoder.decode(encoded, raw=True):
        return name, value
    return None


_WITHOUT_TABLE = hpack.Decoder()


@lru_cache(maxsize=1024)
def _remembered_field(encoded: bytes) -> Field | None:
    return _one_field(_WITHOUT_TABLE, encoded)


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
