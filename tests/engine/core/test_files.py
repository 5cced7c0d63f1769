import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine.core.files import remove_tree, replacing, write_durably
from tests.windows import refuse_open_files


def test_several_can_remove_one_folder_at_once(tmp_path):
    folder = tmp_path / "doomed"
    for number in range(400):
        (folder / str(number % 20)).mkdir(parents=True, exist_ok=True)
        (folder / str(number % 20) / str(number)).touch()
    together = threading.Barrier(4)

    def remove(_):
        together.wait()
        remove_tree(folder)
        return folder.exists()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(remove, range(4))) == [False] * 4


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "scores.csv").write_text("old")
    with pytest.raises(ZeroDivisionError), replacing(path) as partial:
        partial.write_text("half")
        raise ZeroDivisionError
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("scores.csv", "old")]


@pytest.mark.parametrize(
    ("change", "left"),
    [(lambda path: write_durably(path, b"new"), ["new"]), (lambda p: remove_tree(p.parent), [])],
    ids=["replace", "remove"],
)
def test_on_windows_a_change_waits_a_while_for_a_reader(tmp_path, monkeypatch, change, left):
    refuse_open_files(monkeypatch.setattr)
    write_durably(path := tmp_path / "cache/features", b"old")
    with path.open() as reader:
        monkeypatch.setattr("time.sleep", lambda seconds: None)
        with pytest.raises(PermissionError):
            change(path)
        assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
        monkeypatch.setattr("time.sleep", lambda seconds: reader.close())
        change(path)
    assert [file.read_text() for file in tmp_path.glob("cache/*")] == left
