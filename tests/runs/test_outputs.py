import os
import stat

import pytest

from wafsim.model.errors import WafsimError
from wafsim.runs.outputs import check_outputs, staged_output


def test_an_output_is_private_and_appears_whole(tmp_path):
    target = tmp_path / "out"
    with staged_output(target) as staged:
        staged.write_text("new")
        assert not target.exists()
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == ("new", 0o600)


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "out"
    target.write_text("old")

    def write_half():
        with staged_output(target) as staged:
            staged.write_text("ne")
            raise OSError(28, "No space left on device")

    with pytest.raises(WafsimError, match="out: cannot write it: No space left"):
        write_half()
    assert (list(tmp_path.iterdir()), target.read_text()) == ([target], "old")


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with staged_output(pipe) as staged:
        staged.write_text("through")
    assert (os.read(reader, 100), pipe.is_fifo()) == (b"through", True)
    os.close(reader)


def test_an_input_is_recognised_under_any_name(tmp_path):
    source = tmp_path / "log"
    source.write_text("x")
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    with source.open() as as_standard_input:
        for name in ("log", "soft", "hard"):
            for read in (source, as_standard_input.fileno()):
                with pytest.raises(WafsimError, match="one of the inputs"):
                    check_outputs([tmp_path / name], [read])


@pytest.mark.parametrize(
    ("names", "cause"),
    [(["a", "a"], "two outputs"), (["."], "is a directory"), (["no/a"], "cannot write it")],
)
def test_outputs_that_cannot_work_are_refused_in_advance(tmp_path, names, cause):
    with pytest.raises(WafsimError, match=cause):
        check_outputs([tmp_path / name for name in names], [])
    assert list(tmp_path.iterdir()) == []
