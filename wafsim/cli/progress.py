"""A progress bar on stderr, shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wafsim.model.display import counted, printable
from wafsim.replay.driver import ProgressListener


@contextmanager
def progress_bar(
    verb: str = "Replayed", noun: str = "request"
) -> Iterator[ProgressListener | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    with Progress(
        *columns, console=console, transient=True, refresh_per_second=4, redirect_stdout=False
    ) as progress:
        task = progress.add_task("Loading the rules", total=None)

        def advance(done: int, share: float | None) -> None:
            description = f"{verb} {counted(done, noun)}"
            # The share is an estimate, so the bar stops short of full.
            total, completed = (None, 0.0) if share is None else (1.0, min(share, 0.99))
            progress.update(task, description=description, total=total, completed=completed)

        yield advance


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """For a job of several steps, whose length is not known."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("", refresh_per_second=2) as status:
        yield lambda doing: status.update(Text(printable(doing)))
