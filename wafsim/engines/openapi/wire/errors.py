"""How reading a value fails."""


class MalformedError(Exception):
    """`reason` completes "The value ...", and never quotes traffic."""

    def __init__(self, reason: str, pointer: str = "") -> None:
        super().__init__(reason, pointer)
        self.reason = reason
        self.pointer = pointer


class OverLimitError(MalformedError):
    """It may be well formed, but is past one of the engine's limits, which `kind` names."""

    def __init__(self, kind: str, reason: str) -> None:
        super().__init__(reason)
        self.kind = kind
