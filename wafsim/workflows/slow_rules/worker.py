"""The process in which patterns are timed, because a search can be ended only with its process."""

import gc
import pickle
import signal
import sys
from contextlib import suppress

from wafsim.engines.native.transformations import transformations_of
from wafsim.replay.signals import STOP_SIGNALS
from wafsim.replay.spawning import die_with_parent, take_over_streams
from wafsim.workflows.slow_rules.examination import Examiner
from wafsim.workflows.slow_rules.measurement import LONGEST_SEARCH_NS, Interim


def main() -> None:
    """Reads a rule set, and then subjects. Each gets any `Interim`s and one `Outcome`."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    die_with_parent()
    requests, replies = take_over_streams()

    def reply(message: object) -> None:
        replies.write(pickle.dumps(message))
        replies.flush()

    def tell(interim: Interim) -> None:
        reply(interim)
        if sys.platform != "win32":
            # It counts processor time, and its signal ends the process.
            seconds = LONGEST_SEARCH_NS / 1e9 if interim.presumes else 0
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds)

    examiner = Examiner(transformations_of(pickle.load(requests)))
    # A collection would be timed with a search.
    gc.disable()
    gc.freeze()
    with suppress(EOFError):
        while True:
            reply(examiner.examine(pickle.load(requests), tell))
            gc.collect(0)


if __name__ == "__main__":
    main()
