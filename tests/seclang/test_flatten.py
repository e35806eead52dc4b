import pytest

from tests.seclang.support import ENGINE, action, ids_of, load, rules_of, write
from wafsim.model.errors import WafsimError
from wafsim.seclang.dialect import V2, V3
from wafsim.seclang.flatten import MAX_INCLUDE_DEPTH
from wafsim.seclang.ruleset import load_rules


def test_includes_load_in_place_and_keep_their_positions(tmp_path):
    write(tmp_path, {"d/b.conf": "\n" + action(3), "d/a.conf": "include e/x", "d/e/x": action(2)})
    ruleset = load(tmp_path, action(1) + 'Include "d/*.conf"\nIncludeOptional no/*\n' + action(4))
    assert ids_of(ruleset) == [1, 2, 3, 4]
    assert str(rules_of(ruleset)[-2].position) == f"{tmp_path / 'd/b.conf'}:2"
    assert any("IncludeOptional no/* matches no file" in note for note in ruleset.notes)


def test_apache_includes_from_the_server_root(tmp_path):
    write(
        tmp_path,
        {"mods/main.conf": "Include x.conf", "mods/x.conf": action(1), "x.conf": action(2)},
    )
    text = f'ServerRoot "{tmp_path}"\nInclude mods/main.conf\n'
    assert [ids_of(load(tmp_path, text, dialect)) for dialect in (V3, V2)] == [[1], [2]]


@pytest.mark.parametrize("dialect", [V2, V3])
def test_without_a_server_root_the_directories_above_the_file_are_tried(tmp_path, dialect):
    write(tmp_path, {"mods/main.conf": "Include own/", "own/a/b.conf": action(1)})
    assert ids_of(load_rules([str(tmp_path / "mods/main.conf")], dialect)) == [1]


def test_sections(tmp_path):
    ruleset = load(
        tmp_path,
        f"""{ENGINE}Define FIRST 1
        <IfModule security2_module>
            SecAction id:${{FIRST}}
            <IfModule !mod_unique_id.c>
                LoadModule unique_id_module x.so
                {action(91)}
            </IfModule>
            <ifmodule mod_expires.c>
                ExpiresActive On
                {action(2)}
            </IFMODULE>
            <IfDefine FIRST>
                {action(3)}
            </IfDefine>
            <IfDefine OTHER>
                {action(92)}
            </IfDefine>
        </IfModule>
        <IfModule mod_security.c>
            SecFilterEngine Off
        </IfModule>
        <IfVersion >= 2.4>
            {action(4)}
        </IfVersion>
        <IfVersion < 2.4>
            {action(94)}
        </IfVersion>
        <Location "/admin">
            Require all denied
            {action(93)}
        </Location>
        """,
    )
    assert ids_of(ruleset) == [1, 2, 3, 4]
    assert any("inside <Location>" in note for note in ruleset.notes)
    assert any("ExpiresActive" in note for note in ruleset.notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Include gone.conf", r"main.conf:2: Include gone.conf: no such file"),
        ("Include main.conf", r"main.conf:2: .* includes itself"),
        ("<IfModule x>", r"main.conf:2: <IfModule> is never closed"),
        ("</IfModule>", r"main.conf:2: </IfModule> closes no open"),
        ("<IfModule security2_module>\nBogus On\n</IfModule>", r"main.conf:3: unknown directive"),
        ("Include bad.conf", r"bad.conf:1: SecRuleEngine takes On or Off or DetectionOnly"),
    ],
)
def test_errors(tmp_path, text, message):
    write(tmp_path, {"bad.conf": "SecRuleEngine yes"})
    with pytest.raises(WafsimError, match=message):
        load(tmp_path, action(1) + text)


def test_includes_have_a_depth_limit(tmp_path):
    write(tmp_path, {f"{n}.conf": f"Include {n + 1}.conf" for n in range(MAX_INCLUDE_DEPTH + 1)})
    with pytest.raises(WafsimError, match="nest deeper than the limit"):
        load(tmp_path, "Include 0.conf")
