"""Changes that save time by inspecting less."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from wafsim.model.exchange import Exchange
from wafsim.replay.sampling import Drawn
from wafsim.workflows.optimizing.compiler.program import Program
from wafsim.workflows.optimizing.tradeoffs import bodies, opaque, static, technologies
from wafsim.workflows.optimizing.tradeoffs.offer import Offer

TRADEOFFS = (
    *("opaque", "technology", "response-bodies", "response-limit", "body-limit"),
    *("arguments-limit", "static"),
)


def offers_for(
    source: Callable[[], Program],
    traffic: Iterable[Exchange],
    sample: Sequence[Drawn],
    runs: Collection[str],
) -> Iterator[Offer]:
    """Each is made for the `source` as the ones before it have left it."""
    for name, share, size in opaque.opaque_values(sample):
        yield from opaque.offers(source(), name, share, size)
    for name in technologies.unseen(traffic, runs):
        yield from technologies.offers(source(), name)
    for offers in (bodies.no_responses, bodies.response_limit, bodies.body_limit):
        yield from offers(source(), sample)
    yield from bodies.arguments_limit(source(), sample)
    yield from static.offers(source(), sample)
