from dataclasses import make_dataclass

import numpy as np
import pytest

from engine.core import stored as registry
from engine.core.errors import IsoglossError
from engine.formats import model_file


@pytest.fixture
def release(monkeypatch):
    """Registers two classes as one release has them, in place of any earlier release's."""

    def register(inner_fields, upgrades):
        for tag in ("inner", "outer"):
            monkeypatch.setitem(registry.CLASSES, tag, None)
            del registry.CLASSES[tag]
        inner = registry.stored("inner", upgrades)(make_dataclass("Inner", inner_fields))
        return inner, registry.stored("outer")(make_dataclass("Outer", ["parts"]))

    return register


def test_a_file_goes_through_each_later_upgrade_step_in_order(release, tmp_path):
    second, third = registry.current_format() + 1, registry.current_format() + 2
    rename = {second: lambda old: {"priors": old.pop("weights"), **old}}
    add_count = {third: lambda old: old | {"count": len(old["priors"])}}

    inner, outer = release(["weights"], {})
    model_file.write(tmp_path / "first", outer({"a": inner(np.arange(3))}))
    inner, outer = release(["priors"], rename)
    model_file.write(tmp_path / "second", outer({"a": inner(np.arange(3))}))
    inner, outer = release(["priors", "count"], add_count | rename)
    model_file.write(tmp_path / "third", outer({"a": inner(np.arange(3), 3)}))

    for name in ("first", "second", "third"):
        part = model_file.read(tmp_path / name).parts["a"]
        assert (type(part), part.priors.tolist(), part.count) == (inner, [0, 1, 2], 3)
    release(["priors"], rename)
    with pytest.raises(IsoglossError, match=f"format {third}.*Upgrade Isogloss"):
        model_file.read(tmp_path / "third")
