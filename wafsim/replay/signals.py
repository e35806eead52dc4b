"""The signals that end a replay early."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOP_SIGNALS = tuple(
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
)


def treat_all_like_ctrl_c() -> None:
    """So that a replay unwinds and leaves nothing behind. What nohup ignores stays ignored."""
    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


@contextmanager
def interrupts_deferred() -> Iterator[None]:
    """Holds back KeyboardInterrupt until the block has ended."""
    is_main = threading.current_thread() is threading.main_thread()
    held = [
        n for n in STOP_SIGNALS if is_main and signal.getsignal(n) is signal.default_int_handler
    ]
    arrived = []
    for number in held:
        signal.signal(number, lambda arrival, _: arrived.append(arrival))
    try:
        yield
    finally:
        for number in held:
            signal.signal(number, signal.default_int_handler)
    if arrived:
        raise KeyboardInterrupt
