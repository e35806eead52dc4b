"""The native engine, made to fail on cue: a request for /crash, /hang or /raise does that.

One for /killed/PATH has its worker killed, if there is such a file, which it deletes.
"""

import os
import signal
import time
from dataclasses import dataclass

from wafsim.engines.native.engine import NativeEngine, NativeSpec


class FaultyEngine(NativeEngine):
    def _outcome(self, reading):
        match reading.transaction.exchange.uri:
            case b"/crash":
                os.kill(os.getpid(), signal.SIGSEGV)
            case b"/hang":
                time.sleep(600)
            case b"/raise":
                raise ValueError("a bug")
            case uri if uri.startswith(b"/killed/") and os.path.exists(uri[7:]):
                os.remove(uri[7:])
                os.kill(os.getpid(), signal.SIGKILL)
        return super()._outcome(reading)


@dataclass(frozen=True)
class FaultySpec(NativeSpec):
    def open(self):
        return FaultyEngine(self)


class StillbornSpec:
    def open(self):
        os._exit(3)
