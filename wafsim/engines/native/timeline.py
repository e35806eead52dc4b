"""What lasts from one exchange to the next: the recording's clock, and the collections."""

import time

from wafsim.engines.native.persistent import Persistence
from wafsim.engines.native.transaction import Transaction
from wafsim.model.exchange import Exchange
from wafsim.seclang.ruleset import RuleSet


class Timeline:
    def __init__(self, ruleset: RuleSet) -> None:
        self.persistence = Persistence(
            ruleset.settings.collection_timeout, ruleset.dialect.hash_table_order
        )
        # Stands still until the recording gives a time.
        self._now = time.time()

    def advance(self, exchange: Exchange) -> float:
        if exchange.time is not None:
            self._now = exchange.time
        return self._now

    def save(self, transaction: Transaction) -> None:
        for collection in transaction.stores.values():
            if not self.persistence.save(collection, self._now):
                transaction.hit_limit("number of persistent records")
