"""A check that remembers gives exactly what a fresh one does, and opens only what has changed."""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

import isogloss
from app.cli import main
from engine.analysis.cache import forget
from engine.corpus import check_cache, inspection
from engine.corpus.check import check_manifest
from engine.corpus.manifest_options import ManifestOptions
from tests.annotations import write_grid
from tests.sounds import babble, encode, small_corpus, write_manifest

TIERS = {"ann": [(1, 3, "well I was born here")], "bob": [(4, 7, "and where was that")]}


class Checks:
    """Six recordings, a silent one, and two rows of an annotated stereo talk."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.cache, self.opened = folder, folder / "cache", []
        heading, *rows = small_corpus(folder)
        soundfile.write(folder / "silent.wav", np.zeros(8000), 8000)
        soundfile.write(folder / "talk.wav", np.c_[babble(7, 8), babble(8, 8)], 8000)
        write_grid(folder / "talk.TextGrid", TIERS, 8)
        self.rows = [dict(zip(heading, row, strict=True)) for row in rows]
        self.rows.append({"path": "silent.wav", "speaker": "s0", "label": "north"})
        talk = {"path": "talk.wav", "label": "north", "alignment": "talk.TextGrid"}
        self.rows += [talk | {"speaker": name} for name in TIERS]
        inspect = inspection.inspect
        monkeypatch.setattr(
            inspection, "inspect", lambda r: self.opened.append(r.path.name) or inspect(r)
        )

    def manifest(self):
        time.sleep(0.04)  # Files that were written within the clock's last tick are not remembered.
        headings = list(dict.fromkeys(heading for row in self.rows for heading in row))
        cells = ([row.get(heading, "") for heading in headings] for row in self.rows)
        return write_manifest(self.folder, [headings, *cells])

    def run(self, **options):
        """The files that a check opens. Its findings must be those of a fresh check."""
        fresh = check_manifest(manifest := self.manifest(), **options)
        self.opened.clear()
        assert check_manifest(manifest, cache=self.cache, **options) == fresh
        return sorted(self.opened)

    def files(self):
        return [path for path in self.cache.rglob("*") if path.is_file()]


@pytest.fixture
def checks(tmp_path, monkeypatch):
    checks = Checks(tmp_path, monkeypatch)
    assert len(checks.run()) == 9
    return checks


def rewrite_unnoticeably(path, content):
    """The size, the inode and the time of modification all stay."""
    before = path.stat()
    assert len(content) == before.st_size
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_second_check_opens_nothing_and_still_compares_the_rows(checks):
    assert checks.run() == []
    checks.rows[1] |= {"speaker": "S0", "label": "east"}
    checks.rows.append(checks.rows[0] | {"speaker": "another"})
    assert checks.run() == []
    problems = "\n".join(check_manifest(checks.manifest(), cache=checks.cache).problems)
    assert all(part in problems for part in ("no speech", "differ only in case", "the same audio"))


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps no time of a file's last change")
def test_a_file_that_changes_in_any_way_is_opened_again(checks):
    audio, grid = checks.folder / "audio", checks.folder / "talk.TextGrid"
    rewrite_unnoticeably(audio / "0.wav", (audio / "1.wav").read_bytes())
    (audio / "2.wav").unlink()
    shutil.copy2(audio / "3.wav", audio / "copy").replace(audio / "4.wav")
    assert checks.run() == ["0.wav", "2.wav", "4.wav"]
    assert checks.run() == ["2.wav"], "a file that cannot be read is always tried again"
    rewrite_unnoticeably(
        grid, grid.read_bytes().replace(b"xmax = 3", b"xmax = 2").replace(b"xmin = 3", b"xmin = 2")
    )
    assert checks.run() == ["2.wav", "talk.wav", "talk.wav"]
    found = check_manifest(checks.manifest(), cache=checks.cache).recordings
    assert [r.turns for r in found if r.speaker == "ann"] == [((1, 2),)]


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps no time of a file's last change")
def test_a_stretch_is_not_taken_from_an_earlier_decoding_of_its_file(checks):
    first, second = (
        encode(checks.folder / f"{seed}.mp3", babble(seed, 4), 8000, "libmp3lame")
        for seed in (1, 2)
    )
    checks.rows = [{"path": f"{n}.mp3", "speaker": "s", "label": "a", "end": 2} for n in (1, 2)]
    checks.run()
    rewrite_unnoticeably(first, second.read_bytes())
    assert "the same audio" in check_manifest(checks.manifest(), cache=checks.cache).problems[0]


@pytest.mark.parametrize(
    "cells",
    [
        {"start": 2},
        {"end": 2},
        {"channel": 2},
        {"tier": "bob"},
        {"speaker": "cy"},
        {"alignment": ""},
    ],
)
def test_a_row_that_asks_for_other_audio_is_opened_again(checks, cells):
    checks.rows[7] |= cells
    assert checks.run() == ["talk.wav"]


def test_the_tier_option_and_the_code_are_part_of_the_key(checks, monkeypatch):
    assert checks.run(options=ManifestOptions(tier="bob")) == ["talk.wav"] * 2
    monkeypatch.setattr(check_cache, "_CODE_VERSION", "another")
    assert len(checks.run()) == 9


def test_the_version_of_the_code_follows_its_files_and_its_libraries(monkeypatch):
    real, versions = check_cache.file_version, {check_cache._code_version()}
    for ending in ("speech_check.py", "activity.py", "textgrid.py", "av/__init__.py"):
        edited = lambda path, ending=ending: path.match(ending) or real(path)  # noqa: E731
        monkeypatch.setattr(check_cache, "file_version", edited)
        versions.add(check_cache._code_version())
    assert len(versions) == 5


def test_a_file_that_was_written_within_the_clocks_tick_is_not_remembered(checks, monkeypatch):
    path = checks.folder / "audio/0.wav"
    os.utime(path, (second := int(time.time()), second))  # As on FAT, whose tick is two seconds.
    monkeypatch.setattr(time, "time_ns", lambda: (second + 1) * 10**9 + 900_000_000)
    assert checks.run() == checks.run() == ["0.wav"]


@pytest.mark.parametrize("damage", ["empty", "cut short", "one bit", "a folder", "no folder"])
def test_a_damaged_or_unwritable_cache_changes_no_finding(checks, damage):
    (path,) = checks.files()
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= damage == "one bit"
    path.write_bytes({"empty": b"", "cut short": content[:-9]}.get(damage, content))
    if damage == "a folder":
        path.unlink()
        path.mkdir()
    if damage == "no folder":
        shutil.rmtree(checks.cache)
        checks.cache.touch()
    assert len(checks.run()) == 9
    assert len(checks.run()) == (9 if "folder" in damage else 0)
    assert not list(checks.folder.rglob("*.partial"))


def test_checks_at_once_agree_and_leave_a_sound_cache(checks):
    shutil.rmtree(checks.cache)
    manifest = checks.manifest()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: check_manifest(manifest, cache=checks.cache), range(4)))
    assert found == [check_manifest(manifest)] * 4
    assert checks.run() == []


def test_an_interrupted_check_goes_on_from_where_it_stopped(checks):
    def interrupt(stage, share):
        if share > 0.5:
            raise KeyboardInterrupt

    shutil.rmtree(checks.cache)
    with pytest.raises(KeyboardInterrupt):
        check_manifest(checks.manifest(), cache=checks.cache, progress=interrupt)
    assert len(checks.run()) == 4


def test_an_erasure_leaves_nothing_and_a_running_check_does_not_put_it_back(checks):
    erased = check_manifest(checks.manifest()).recordings[0]
    forget(checks.cache, erased.digest)
    assert not checks.files()
    checks.run()
    running = check_cache.CheckCache(checks.cache, checks.folder)
    forget(checks.cache, erased.digest)
    running.add(running.key(replace(erased, path=Path(__file__))), check_cache.Findings("other"))
    running.save()
    assert len(checks.run()) == 9


def test_the_commands_and_python_share_it_and_a_second_check_loads_no_audio_library(
    checks, monkeypatch
):
    monkeypatch.setenv("ISOGLOSS_DATA_DIR", str(checks.folder / "data"))
    checks.rows, checks.opened = checks.rows[:6], []
    manifest = checks.manifest()
    assert isogloss.load_corpus(manifest) and isogloss.load_corpus(manifest)
    assert len(checks.opened) == 6
    script = "import sys; from app.cli import main; main(standalone_mode=False); "
    script += "assert not {'av', 'numba', 'numpy', 'scipy'} & sys.modules.keys()"
    command = [sys.executable, "-c", script, "corpus", "check", manifest, "--json"]
    assert json.loads(subprocess.check_output(command)) == check_manifest(manifest).to_json()


def test_a_file_of_words_beside_the_phones_is_watched_too(checks):
    name, phones = "0.wav", checks.folder / "0.phn"
    phones.write_text("0 8000 sh\n8000 16000 iy\n")
    checks.rows[0]["alignment"] = phones.name
    assert (checks.run(), checks.run()) == ([name], [])
    phones.with_suffix(".wrd").write_text("0 8000 she\n")
    assert (checks.run(), checks.run()) == ([name], [])
    phones.with_suffix(".wrd").write_text("not a label file")
    assert checks.run() == [name]
    assert any("beside it" in problem for problem in check_manifest(checks.manifest()).problems)


def test_a_first_check_makes_a_data_folder_that_only_its_owner_can_read(checks, monkeypatch):
    monkeypatch.setenv("ISOGLOSS_DATA_DIR", str(data := checks.folder / "new" / "data"))
    CliRunner().invoke(main, ["corpus", "check", str(checks.manifest())])
    assert list(data.rglob("*.z")) and data.stat().st_mode & 0o777 == 0o700
