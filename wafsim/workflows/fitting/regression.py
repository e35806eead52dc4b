"""Non-negative least squares on relative errors, for sparse rows."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from wafsim.engines.native.cost_model.recipes import price

_REWEIGHTINGS = 4
_SWEEPS = 5000
_SETTLED = 1e-11


class Observation(NamedTuple):
    """`amounts` of work took `ns`. Errors count relative to `ns` plus `slack_ns`."""

    amounts: Mapping[str, float]
    ns: float
    slack_ns: float = 0.0


def fit_costs(observations: Sequence[Observation], known: Mapping[str, float]) -> dict[str, float]:
    """Weights come from the last prediction; taken from the data, they would favour low times."""
    units = (unit for each in observations for unit in each.amounts)
    costs = dict.fromkeys(units, 0.0) | dict(known)
    sizes = [each.ns for each in observations]
    for _ in range(_REWEIGHTINGS):
        weights = [
            1 / max(size + each.slack_ns, 1.0) ** 2
            for size, each in zip(sizes, observations, strict=True)
        ]
        _descend(costs, known, observations, weights)
        # The lower bound keeps one badly explained row from outweighing all others.
        sizes = [max(price(costs, each.amounts), each.ns / 3) for each in observations]
    return {unit: cost for unit, cost in costs.items() if unit not in known}


def _descend(
    costs: dict[str, float],
    known: Container[str],
    observations: Sequence[Observation],
    weights: Sequence[float],
) -> None:
    """Coordinate descent on the normal equations."""
    products: dict[str, dict[str, float]] = {unit: {} for unit in costs}
    targets = dict.fromkeys(costs, 0.0)
    for (amounts, ns, _), weight in zip(observations, weights, strict=True):
        for unit, amount in amounts.items():
            targets[unit] += weight * amount * ns
            row = products[unit]
            for other, other_amount in amounts.items():
                row[other] = row.get(other, 0.0) + weight * amount * other_amount
    for _ in range(_SWEEPS):
        gain = 0.0
        for unit, row in products.items():
            if row.get(unit) and unit not in known:
                step = max((targets[unit] - price(costs, row)) / row[unit], -costs[unit])
                costs[unit] += step
                gain += step**2 * row[unit]
        if gain < _SETTLED * len(observations):
            return
