"""The fitted costs, and their JSON file."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

from wafsim.model.errors import Position, WafsimError

SHIPPED = Path(__file__).with_name("libmodsecurity.json")
MAX_FILE_BYTES = 2**20

_FORMAT = 1
_MOST_NS = 1e12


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
        if fault := next(_faults(values, path), None):
            raise WafsimError(
                f"not a cost model: {fault}. See 'wafsim model fit'", Position(str(path))
            )
        return cls(**{field.name: values[field.name] for field in fields(cls)})

    def to_json(self) -> str:
        return json.dumps({"format": _FORMAT, **asdict(self)}, indent=1) + "\n"


def _faults(values: Any, path: Path) -> Iterator[str]:
    if not isinstance(values, dict) or values.get("format") != _FORMAT:
        yield f'it needs "format": {_FORMAT}'
    for key in ("library_version", "processor"):
        if not isinstance(values.get(key), str):
            yield f'"{key}" must be text'
    if not isinstance(values.get("ns"), dict):
        yield '"ns" must be an object'
    units = values["ns"] if path == SHIPPED else UnitCosts.load().ns | values["ns"]
    numbers = {unit: values["ns"].get(unit) for unit in units}
    for key, number in ({k: values.get(k) for k in ("yardstick_ns", "error")} | numbers).items():
        least = 1 if key == "yardstick_ns" else 0
        if type(number) not in (int, float) or not least <= number < _MOST_NS:
            yield f'"{key[:60]}" must be a number from {least} to {_MOST_NS:.0e}'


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
