"""A saved run under new labels, without a replay. Its file stays as it is."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from wafsim.runs.run import Run
from wafsim.runs.schema import restored
from wafsim.traffic.labels import Labels


@contextmanager
def relabelled(path: Path, label_files: Sequence[str]) -> Iterator[Run]:
    """A run does not say where its labels came from, so each counts as a trace's own."""
    with closing(Run.open(path)) as run:
        if label_files:
            _apply(run, Labels(label_files))
        yield run


def _apply(run: Run, labels: Labels) -> None:
    # A temporary table hides the file's own table of that name.
    run.value("CREATE TEMP TABLE requests AS SELECT * FROM main.requests")
    run.value("CREATE UNIQUE INDEX temp.relabelled_by_number ON requests (number)")
    sql = "SELECT number, id, client, label FROM main.requests"
    for number, request, client, own in run.query(sql):
        label = labels.decide(restored(request), client and restored(client), own, None)
        if label != own:
            run.value("UPDATE temp.requests SET label = ? WHERE number = ?", (label, number))
    run.facts.notes += labels.notes()
    run.facts.warnings += labels.warnings()
