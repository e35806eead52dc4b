"""Which rules a `git:` baseline loads. None of this needs a worker."""

import hashlib

import pytest

from tests.repositories import commit, git, write_files
from wafsim.engines.protocol import EngineOptions
from wafsim.model.errors import WafsimError
from wafsim.seclang.syntax import Rule
from wafsim.workflows.gate.baseline import spec_of
from wafsim.workflows.gate.git_baseline import GitCommit
from wafsim.workflows.git import mirror


def rule(number, operator="@rx a"):
    return f'SecRule ARGS "{operator}" "id:{number},deny"\n'


@pytest.fixture
def repo(tmp_path, monkeypatch):
    (tmp_path / "repo").mkdir()
    monkeypatch.chdir(tmp_path / "repo")
    return tmp_path / "repo"


def load(*rules, ref="HEAD", settings=None):
    """The baseline's ids, data and notes."""
    options = EngineOptions(rules)
    used = spec_of("native", options).files
    with GitCommit(ref, rules).baseline(options, used, settings) as baseline, baseline.blamed():
        loaded = baseline.load("native").ruleset
    ids = [int(each.id) for each in loaded.statements if isinstance(each, Rule)]
    return (
        [each for each in ids if each < 1000],
        list(loaded.data.values()),
        " ".join(baseline.notes + baseline.warnings),
    )


def state(folder):
    return {p: (p.read_bytes(), p.stat().st_mtime_ns) for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("most_files", [0, 100])
def test_includes_and_data_are_the_commits_and_nothing_is_touched(repo, monkeypatch, most_files):
    monkeypatch.setattr(mirror, "WHOLE_TREE_FILES", most_files)
    old = {"waf/a.conf": "Include ../old/b.conf", "old/b.conf": rule(1, "@pmFromFile lists/w.txt")}
    commit(repo, old | {"lists/w.txt": "old\n", ".gitattributes": "* export-ignore"})
    write_files(repo, {"waf/a.conf": rule(2, "@pmFromFile lists/w.txt"), "lists/w.txt": "new\n"})
    before = state(repo)
    assert load("waf/a.conf")[:2] == ([1], [b"old\n"])
    assert state(repo) == before


@pytest.mark.parametrize("is_staged", [False, True])
def test_new_files_are_not_in_the_baseline_and_deleted_ones_are(repo, is_staged):
    commit(repo, {"r/1.conf": rule(1), "r/2.conf": rule(2)})
    (repo / "r/2.conf").unlink()
    write_files(repo, {"r/3.conf": rule(3), "new.conf": rule(4)})
    if is_staged:
        git(repo, "add", "-A")
    for pattern in ("r", "r/*.conf"):
        ids, _, notes = load(pattern, "new.conf")
        assert ids == [1, 2]
        assert "New since HEAD, so not in the baseline: new.conf" in notes


def test_a_deleted_file_returns_to_a_list_of_all_the_others(repo):
    commit(repo, {f"r/{n}.conf": rule(n) for n in (1, 2, 3, 4)})
    git(repo, "rm", "-q", "r/2.conf", "r/4.conf")
    ids, _, notes = load("r/1.conf", "r/3.conf")
    assert ids == [1, 2, 3, 4]
    assert "part of the baseline: r/2.conf, r/4.conf" in notes


@pytest.mark.parametrize(
    ("others", "gone"),
    [({"r/unused.conf": rule(3)}, rule(2)), ({}, rule(1, "@rx b"))],
    ids=["some are listed", "it cannot load beside them"],
)
def test_a_deleted_file_that_may_not_have_been_listed_is_a_warning(repo, others, gone):
    commit(repo, {"r/1.conf": rule(1), "r/2.conf": gone} | others)
    (repo / "r/2.conf").unlink()
    ids, _, notes = load("r/1.conf")
    assert ids == [1]
    assert "not named for the baseline: r/2.conf" in notes


def test_a_deleted_file_that_was_included_loads_once(repo):
    commit(repo, {"a.conf": "Include b.conf\n" + rule(1), "b.conf": rule(2)})
    write_files(repo, {"a.conf": rule(1)})
    (repo / "b.conf").unlink()
    ids, _, notes = load("a.conf")
    assert (ids, "Deleted" in notes) == ([2, 1], False)


def test_a_renamed_and_edited_file_is_followed_to_its_old_place_in_the_order(repo):
    commit(repo, {"r/1.conf": rule(1), "r/2.conf": rule(2) + rule(3), "r/unused.conf": rule(4)})
    (repo / "r/2.conf").unlink()
    write_files(repo, {"r/0.conf": rule(2) + rule(3, "@rx broken")})
    ids, _, notes = load("r/0.conf", "r/1.conf")
    assert ids == [1, 2, 3]
    assert "Renamed since HEAD: r/2.conf to r/0.conf" in notes
    assert "New since" not in notes


@pytest.mark.parametrize("name", ["waf", "waf/*.conf"])
def test_a_renamed_directory_is_followed(repo, name):
    commit(repo, {"r/1.conf": rule(1), "r/2.conf": rule(2)})
    (repo / "r").rename(repo / "waf")
    assert load(name)[0] == [1, 2]


@pytest.mark.parametrize("ignored", ["", "crs/\nsetup.conf"])
def test_what_git_does_not_keep_is_todays(repo, ignored):
    entry = "Include ../outside/o.conf\nInclude setup.conf\nInclude crs/rules/*.conf\n"
    commit(repo, {"main.conf": entry, "own.conf": rule(4), ".gitignore": ignored})
    today = {"../outside/o.conf": rule(1), "setup.conf": rule(2), "own.conf": rule(5)}
    write_files(repo, today | {"crs/rules/c.conf": rule(3) + "Include ../../own.conf"})
    ids, _, notes = load("main.conf")
    assert ids == [1, 2, 3, 4]
    assert f"Git does not keep {3 if ignored else 2} files" in notes
    assert ("Add them to git" in notes) == (not ignored)


def test_absolute_paths_and_links_lead_to_the_commit(repo):
    (repo / "enabled.conf").symlink_to(repo / "b.conf")
    entry = f"Include {repo}/a.conf\nInclude enabled.conf\n"
    commit(repo, {"main.conf": entry, "a.conf": rule(1), "b.conf": rule(2)})
    write_files(repo, {"a.conf": rule(3), "b.conf": rule(4)})
    assert load(str(repo / "main.conf"))[0] == [1, 2]


def test_a_path_that_reaches_todays_file_is_refused(repo, monkeypatch):
    monkeypatch.setenv("TOP", str(repo))
    commit(repo, {"main.conf": "Include $TOP/a.conf", "a.conf": rule(1)})
    write_files(repo, {"a.conf": rule(2)})
    with pytest.raises(WafsimError, match=r"a\.conf: in the baseline: it reaches today's version"):
        load("main.conf")


def test_nothing_is_written_through_an_old_link(repo, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (repo / "crs").symlink_to(tmp_path / "elsewhere")
    commit(repo, {"main.conf": rule(1) + "IncludeOptional crs/*.conf"})
    (repo / "crs").unlink()
    write_files(repo, {"crs/c.conf": rule(2)})
    assert load("main.conf")[0] == [1]
    assert not any((tmp_path / "elsewhere").iterdir())


def test_a_submodule_is_at_the_commit_that_was_recorded(repo):
    commit(repo / "crs", {"c.conf": rule(1)})
    commit(repo, {"main.conf": "Include crs/c.conf"})
    commit(repo / "crs", {"c.conf": rule(2)})
    assert load("main.conf")[0] == load("crs")[0] == [1]
    git(repo, "update-index", "--cacheinfo", f"160000,{'1' * 40},crs")
    git(repo, "commit", "-qm", "Change")
    with pytest.raises(WafsimError, match="commit 111111111111 of the submodule"):
        load("main.conf")


def test_it_works_from_a_subdirectory_and_from_outside(repo, monkeypatch):
    commit(repo, {"r/a.conf": rule(1), "docs/x": ""})
    commit(repo, {"r/a.conf": rule(2)})
    for folder, path in ((repo / "docs", "../r"), (repo.parent, "repo/r")):
        monkeypatch.chdir(folder)
        assert load(path, ref="HEAD~1")[0] == [1]


def test_a_file_in_lfs_counts_only_if_it_is_unchanged(repo):
    digest = hashlib.sha256(b"word\n").hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize 5\n"
    commit(repo, {"a.conf": rule(1, "@pmFromFile w.data"), "w.data": pointer})
    write_files(repo, {"w.data": "word\n"})
    assert load("a.conf")[1] == [b"word\n"]
    write_files(repo, {"w.data": "other\n"})
    with pytest.raises(WafsimError, match="Git LFS"):
        load("a.conf")


def test_each_failure_names_its_cause(repo, tmp_path, monkeypatch):
    def failure(*rules, **ref):
        with pytest.raises(WafsimError) as caught:
            load(*rules, **ref)
        return str(caught.value)

    write_files(repo, {"a.conf": rule(1)})
    assert "needs a git repository" in failure("a.conf")
    commit(repo, {"a.conf": "\nSecNonsense On"})
    commit(repo, {"a.conf": rule(1), "b.conf": rule(2)})
    assert failure("a.conf", ref="HEAD~1").startswith("HEAD~1:a.conf:2: in the baseline: ")
    assert "none of the rules is in git" in failure("b.conf", ref="HEAD~1")
    for ref in ("nope", "HEAD:a.conf", "HEAD~1..HEAD", "^HEAD"):
        assert "has no commit" in failure("a.conf", ref=ref)
    for ref in ("", "--output=x", "-h"):
        assert "names no commit" in failure("a.conf", ref=ref)
    git(tmp_path, "clone", "-q", "--depth=1", repo.as_uri(), "shallow")
    assert "shallow clone" in failure("../shallow/a.conf", ref="HEAD~1")
    monkeypatch.setenv("PATH", "")
    assert "git, which is not installed" in failure("a.conf")
