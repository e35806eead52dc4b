from unittest.mock import patch

import pytest
from textual.css import stylesheet

from tests.tui.runs import saved


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("shop") / "shop.wafsim")


@pytest.fixture(scope="session", autouse=True)
def _styles_parsed_once():
    """Textual parses all style sheets anew for each application, and again for its theme."""
    parse, parsed = stylesheet.parse, {}

    def parse_once(*source, variable_tokens, **options):
        values = [(name, *(t.value for t in tokens)) for name, tokens in variable_tokens.items()]
        key = (*source, *options.items(), *values)
        if key not in parsed:
            parsed[key] = list(parse(*source, variable_tokens=variable_tokens, **options))
        return parsed[key]

    with patch.object(stylesheet, "parse", parse_once):
        yield


@pytest.fixture(autouse=True)
def _plain_environment(monkeypatch, tmp_path):
    for name in ("NO_COLOR", "COLORFGBG", "VISUAL", "EDITOR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
