"""Times as people read them."""


def duration(ns: int) -> str:
    for size, unit in ((10**9, "s"), (10**6, "ms"), (10**3, "µs")):
        if ns >= size:
            return f"{ns / size:.{2 if ns < 10 * size else 1 if ns < 100 * size else 0}f} {unit}"
    return f"{ns} ns"
