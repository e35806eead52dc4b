"""The fitted costs, and their JSON file."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from wafsim.model.errors import Position, WafsimError

SHIPPED = Path(__file__).with_name("libmodsecurity.json")
MAX_FILE_BYTES = 2**20

_FORMAT = 1


@dataclass(frozen=True, slots=True)
class UnitCosts:
    """`ns` holds each unit's cost on `processor`, where the yardstick took `yardstick_ns`.

    `error` is the typical relative error for a rule that the costs were not fitted on.
    """

    library_version: str
    processor: str
    yardstick_ns: int
    error: float
    ns: dict[str, float]

    @classmethod
    def load(cls, path: Path = SHIPPED) -> Self:
        values = _read_json(path)
        if isinstance(values, dict) and values.pop("format", None) == _FORMAT:
            try:
                costs = cls(**values)
            except TypeError:
                pass
            else:
                if costs._is_sound():
                    return costs
        raise WafsimError(
            "not a cost model that this wafsim knows; 'wafsim model fit' writes one",
            Position(str(path)),
        )

    def to_json(self) -> str:
        return json.dumps({"format": _FORMAT, **asdict(self)}, indent=1) + "\n"

    def _is_sound(self) -> bool:
        if not (isinstance(self.ns, dict) and self.ns):
            return False
        numbers = (self.yardstick_ns, self.error, *self.ns.values())
        return (
            all(isinstance(text, str) for text in (self.library_version, self.processor))
            and all(type(each) in (int, float) and 0 <= each < 1e12 for each in numbers)
            and math.floor(self.yardstick_ns) > 0
        )


def _read_json(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise WafsimError("a cost model is at most 1 MiB", Position(str(path)))
        return json.loads(content)
    except OSError as error:
        raise WafsimError(f"cannot read it: {error.strerror}", Position(str(path))) from None
    except json.JSONDecodeError as error:
        raise WafsimError(f"not JSON: {error.msg}", Position(str(path), error.lineno)) from None
    except (ValueError, RecursionError):
        raise WafsimError("not a JSON text file", Position(str(path))) from None
