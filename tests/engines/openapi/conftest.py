import json

import pytest

from tests.engines.openapi.support import Gateway, document, taking


@pytest.fixture
def gateway(tmp_path):
    """Takes the arguments of `document`."""

    def make(*arguments, **options):
        path = tmp_path / "api.json"
        path.write_text(json.dumps(document(*arguments, **options), indent=1))
        return Gateway(path)

    return make


@pytest.fixture
def posting(gateway):
    """A gateway whose one operation, `POST /`, takes a body of this schema."""

    def make(schema, version="3.1.0", schemas=None, **media):
        paths = {"/": {"post": taking(schema, **media)}}
        return gateway(paths, version, components={"schemas": schemas or {}})

    return make
