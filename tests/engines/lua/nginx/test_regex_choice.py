from tests.engines.lua.support import run_script
from tests.needs import nginx_lua
from wafsim.engines.lua.nginx.regex_choice import regex_library


def test_the_default_is_pcre2_unless_nginx_has_the_other(tmp_path):
    old, new = tmp_path / "old.so", tmp_path / "new.so"
    old.write_bytes(b"\0libpcre.so.3\0")
    new.write_bytes(b"\0libpcre2-8.so.0\0")
    assert regex_library(None, [tmp_path / "none.so", new]) == "pcre2"
    assert regex_library(None, [old]) == "pcre"
    assert regex_library("pcre2", [old]) == "pcre2"


def test_a_run_names_the_library_that_it_used(tmp_path):
    nginx_lua()

    def notes(code, **options):
        return " ".join(run_script(tmp_path, code, "/", **options).result.discoveries.notes)

    search = 'ngx.re.find(ngx.var.uri, "a")'
    assert "ran on PCRE 8" in notes(search)
    assert "ran on PCRE2" in notes(search, regex="pcre2")
    assert "ran on" not in notes('ngx.var.uri:find "a"')
