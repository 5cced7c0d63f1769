"""Clients that are generated from the OpenAPI document name their methods and classes after it."""

import json
from pathlib import Path

RELEASED = json.loads(Path(__file__).with_name("released_api.json").read_bytes())


def test_every_released_path_operation_id_and_schema_name_is_still_there(app):
    document = app.openapi()
    operations = {
        operation["operationId"]: f"{method.upper()} {path}"
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    }
    assert {name: operations.get(name) for name in RELEASED["operations"]} == RELEASED["operations"]
    assert set(RELEASED["schemas"]) - set(document["components"]["schemas"]) == set()
