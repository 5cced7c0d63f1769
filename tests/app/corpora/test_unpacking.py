import contextlib
import random
import stat
import zipfile

import pytest

from app.corpora import unpacking
from app.corpora.unpacking import unpack
from engine.core.errors import IsoglossError
from engine.formats.tables.reader import MAX_BYTES, MAX_ROWS
from tests.app.processes import memory_cap
from tests.app.small_corpus import files_in, members_of, zipped


@pytest.fixture
def unpacked(tmp_path):
    def run(content, name="out"):
        (tmp_path / "a.zip").write_bytes(content)
        unpack(tmp_path / "a.zip", tmp_path / name, max_mb=1)
        return members_of(tmp_path / name)

    return run


@pytest.mark.parametrize("name", ["../x", "a/../../x", "..\\x", "{root}/x", "C:/x", "C:x"])
def test_no_name_leaves_the_folder(unpacked, tmp_path, name):
    with pytest.raises(IsoglossError, match="outside"):
        unpacked(zipped({"fine": b"1", name.format(root=tmp_path): b"2"}))
    assert [path.name for path in tmp_path.iterdir()] == ["a.zip"]


def test_a_link_is_refused(unpacked):
    link = zipfile.ZipInfo("audio")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    with pytest.raises(IsoglossError, match="is a link"):
        unpacked(zipped({link: b".."}))


def test_names_come_out_as_macos_and_windows_meant_them(unpacked):
    content = zipped({"Wales\\XX.wav": b"1"}).replace(b"XX", "é".encode())
    assert unpacked(content) == {"Wales/é.wav": b"1"}


def test_limits_are_enforced_before_anything_is_written(unpacked, tmp_path, monkeypatch):
    with pytest.raises(IsoglossError, match="limit of 1 MB"):
        unpacked(zipped({"a": bytes(2**20), "b": b"1"}))
    many = zipped({str(number): b"" for number in range(11)})
    for limit, value in (("MAX_FILES", 10), ("_MAX_INDEX_BYTES", 200)):
        with monkeypatch.context() as patch, pytest.raises(IsoglossError, match="files"):
            patch.setattr(unpacking, limit, value)
            unpacked(many)
    assert not (tmp_path / "out").exists()


def test_too_much_unpacked_or_too_many_rows_is_refused_in_little_memory(api, settings, run_jobs):
    settings.max_unpacked_mb = 50
    rows = b"path,speaker,label\n" + b"a,b,c\n" * (3 * MAX_ROWS)
    # The table's reader sets aside a buffer as large as its limit.
    for members, cap in [
        ({"a.wav": bytes(100 * 2**20)}, 20),
        ({"m.csv": rows}, MAX_BYTES // 2**20 + 64),
    ]:
        api.post("/api/v1/uploads", files={"archive": ("a.zip", zipped(members))})
        with memory_cap(megabytes=cap):
            run_jobs()
    found = [api.get(f"/api/v1/uploads/{n}").json()["findings"]["problems"] for n in (1, 2)]
    assert "limit of 50 MB" in found[0][0] and f"limit of {MAX_ROWS:,} rows" in found[1][0]


def test_a_member_that_understates_its_size_is_not_unpacked_past_it(unpacked, tmp_path):
    size = 8 * 2**20
    content = zipped({"a": bytes(size)}).replace(size.to_bytes(4, "little"), b"\x10\0\0\0")
    with pytest.raises(IsoglossError, match="damaged"):
        unpacked(content)
    assert (tmp_path / "out" / "a").stat().st_size <= 16


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"path,speaker,label\n", "not a zip"),
        (zipped({"a": b"1" * 500})[:-30], "cut short"),
        (zipped({"a": b"1", "a/b": b"2"}), "name of another"),
        (zipped({"a/b": b"1", "a\\b": b"2"}), "twice"),
        (zipped({"x" * 300: b"1"}), "too long"),
    ],
    ids=range(5),
)
def test_an_unusable_zip_is_explained(unpacked, content, cause):
    with pytest.raises(IsoglossError, match=cause):
        unpacked(content)


def test_a_damaged_zip_is_refused_or_gives_the_true_bytes(unpacked):
    members = {"a/b.wav": b"sound" * 40, "m.csv": b"table"}
    whole, generator = zipped(members), random.Random(0)
    for attempt in range(400):
        damaged = bytearray(whole)
        damaged[generator.randrange(len(whole))] = generator.randrange(256)
        with contextlib.suppress(IsoglossError):
            assert set(unpacked(damaged, str(attempt)).values()) <= set(members.values())


@pytest.mark.parametrize("column", ["path", "alignment"])
def test_an_uploaded_manifest_reaches_nothing_outside(
    api, settings, run_jobs, small_corpus, column
):
    outside = settings.data_dir / "private.opus"
    outside.write_bytes(small_corpus.recordings[0].path.read_bytes())
    rows = [
        {"path": "a.opus", "alignment": "", column: p} for p in (outside, "../../../private.opus")
    ]
    manifest = "path,speaker,label,alignment\n" + "".join(
        f"{row['path']},s,x,{row['alignment']}\n" for row in rows
    )
    members = {"manifest.csv": manifest, "a.opus": small_corpus.recordings[1].path.read_bytes()}
    api.post("/api/v1/uploads", files={"archive": ("a.zip", zipped(members))})
    run_jobs()
    problems = api.get("/api/v1/uploads/1").json()["findings"]["problems"]
    assert len([p for p in problems if "private.opus" in p and "folder" in p]) == 2
    assert api.post("/api/v1/uploads/1/import").status_code == 409
    assert not files_in(settings, "uploads", "corpora")
