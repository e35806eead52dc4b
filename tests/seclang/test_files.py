import codecs
import gzip

import pytest

from tests.seclang.support import ENGINE, action, ids_of, load, write
from wafsim.model.errors import WafsimError
from wafsim.seclang.dialect import V3
from wafsim.seclang.ruleset import load_rules

TEXT = ENGINE + '# é\nSecRule ARGS "@streq é" \\\n  "id:1,deny"\n\n' + action(2)


def loaded_ids(*paths):
    return ids_of(load_rules([str(path) for path in paths], V3))


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.replace("\n", "\r\n").encode("utf-16"),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("\n", " \t\r\n").encode() + b"\x1a",
        TEXT.rstrip().encode(),
        gzip.compress(TEXT.encode()),
    ],
    ids=["BOM", "UTF-16", "CR", "trailing blanks", "no last newline", "gzip"],
)
def test_a_file_as_people_save_it_gives_the_clean_result(tmp_path, content):
    assert load(tmp_path, content).statements == load(tmp_path, TEXT).statements


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(TEXT.encode())[:-12], "cut off"),
        (b"PK\x03\x04\0\0", "binary data"),
        (b"# only a comment\n", "no SecRule or SecAction found"),
        (b"<!DOCTYPE html>\n", "is this a rule file?"),
    ],
)
def test_other_files_are_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(WafsimError, match=cause):
        load(tmp_path, content)


def test_a_checkout_loads_in_the_order_of_crs(tmp_path):
    order = [
        "crs-setup.conf",
        "plugins/b-config.conf",
        "plugins/z-config.conf",
        "plugins/b-before.conf",
        "rules/REQUEST-901.conf",
        "rules/RESPONSE-950.conf",
        "plugins/a-after.conf",
    ]
    write(tmp_path, {name: action(number) for number, name in enumerate(order, 1)})
    write(tmp_path, {"crs-setup.conf.example": action(98), "rules/X.conf.example": action(99)})
    assert loaded_ids(tmp_path) == [1, 2, 3, 4, 5, 6, 7]
    assert loaded_ids(tmp_path / "plugins") == [2, 3, 4, 7]
    (tmp_path / "crs-setup.conf").unlink()
    assert loaded_ids(tmp_path)[0] == 98


def test_a_packaged_crs_loads_through_its_own_loader(tmp_path):
    loader = "Include ../etc/setup.conf\nInclude rules/*.conf"
    write(
        tmp_path,
        {"crs/crs.load": loader, "crs/rules/a.conf": action(2), "etc/setup.conf": action(1)},
    )
    assert loaded_ids(tmp_path / "crs") == [1, 2]


def test_arguments_load_in_the_order_given_and_globs_by_name(tmp_path):
    folder = tmp_path / "a [1]"
    write(folder, {"b.conf": action(2), "a.conf": action(1), "notes.txt": "x"})
    write(tmp_path, {"z1.conf": action(3), "z2.conf": action(4)})
    assert loaded_ids(tmp_path / "z*.conf", folder) == [3, 4, 1, 2]


def test_nothing_to_load_is_an_error(tmp_path):
    with pytest.raises(WafsimError, match=r"holds no \.conf file"):
        loaded_ids(tmp_path)
    with pytest.raises(WafsimError, match="no such rule file"):
        loaded_ids(tmp_path / "*.conf")
    with pytest.raises(WafsimError, match="is empty"):
        loaded_ids("")


def test_a_repeated_id_names_both_places(tmp_path):
    with pytest.raises(WafsimError, match=r"main.conf:3: rule id 1 is used already .*main.conf:1"):
        load(tmp_path, action(1) + action(2) + action(1))
