"""`corpus fetch` meets a stand-in for OpenSLR on loopback, laid out as public scripts describe."""

import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import cycle

import pytest
import soundfile
from sqlalchemy import select
from typer.testing import CliRunner

from app.cli import main
from app.corpora.orm import StoredCorpus
from app.corpora.service import as_corpus
from engine.corpus.check import load_corpus
from tests.app.processes import environment
from tests.sounds import babble, small_corpus, write_manifest

GROUPS = {"irish_english_male": "irm", "welsh_english_female": "wef", "welsh_english_male": "wem"}
FIRST_ZIP = "irish_english_male.zip"


def hosted_files():
    files, index, seeds = {}, [], iter(range(99))
    regional = cycle(["WL0110", "SC0001", "IR0002", "NE0003", "LN0004"])
    for group, prefix in GROUPS.items():
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            archive.writestr("LICENSE", "CC BY-SA 4.0")
            archive.writestr("../outside.wav", "")
            for speaker in range(3):
                for take, prompt in enumerate([f"BI{prefix}{speaker}", "EN0001", next(regional)]):
                    name = f"{prefix}_0{speaker}484_0000{take}"
                    samples = babble(next(seeds), 1) * (name != "wem_02484_00000")
                    soundfile.write(wave := io.BytesIO(), samples, 8000, format="WAV")
                    archive.writestr(f"{name}.wav", wave.getvalue())
                    index.append(f'{prompt}, {name}, "Well, take {take}\n')
        files[f"{group}.zip"] = data.getvalue()
    return files | {"line_index_all.csv": "".join(index).encode()}


class Host(BaseHTTPRequestHandler):
    def do_GET(self):
        name, asked = self.path.removeprefix("/83/"), self.headers["Range"]
        start = int(asked[6:-1]) if asked and self.server.ranges else 0
        self.server.requests.append((name, start))
        if name not in self.server.files:
            return self.send_error(404)
        data = self.server.files[name][start:]
        if not data:
            return self.send_error(416)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", len(data))
        self.end_headers()
        return self.wfile.write(data[: self.server.breaks_after])

    def log_message(self, *_):
        pass


@pytest.fixture
def host():
    with HTTPServer(("127.0.0.1", 0), Host) as server:
        server.files, server.requests = hosted_files(), []
        server.ranges, server.breaks_after = True, None
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def isogloss(settings):
    env = environment(settings) | {"no_proxy": "*"}
    return lambda *words: CliRunner(env=env).invoke(main, list(map(str, words)))


@pytest.fixture
def fetch(isogloss, host, tmp_path):
    mirror = f"http://127.0.0.1:{host.server_port}/83/"
    options = ["--mirror", mirror, "--out", tmp_path / "slr", "--label", "Irish", "--label=welsh"]
    return lambda *more: isogloss("corpus", "fetch", "openslr-83", *options, *more)


def test_one_command_downloads_credits_and_imports(fetch, host, db, settings, tmp_path):
    result = fetch()
    assert result.exit_code == 0, result.output
    assert "CC BY-SA 4.0" in result.stdout
    assert "wem_02484_00000.wav: no speech" in result.stdout
    corpus = as_corpus(db, db.scalars(select(StoredCorpus)).one(), settings)
    assert corpus.digest == load_corpus(tmp_path / "slr/manifest.csv").digest
    assert (len(corpus.recordings), corpus.labels) == (17, ("irish", "welsh"))
    assert {(r.speaker, r.sex) for r in corpus.recordings} >= {("wef_01484", "female")}
    assert {r.metadata["prompt"][:2] for r in corpus.recordings} == {"BI", "EN"}
    assert "their recordings were left out: 9 in all." in corpus.notes[0]
    assert corpus.notes[0] in result.stdout
    assert "Irish has 3 speakers, Welsh has 6 speakers." in result.stdout
    kept = {path.name for path in (tmp_path / "slr").iterdir()}
    assert kept == {*GROUPS, "CREDIT.txt", "line_index_all.csv", "manifest.csv"}

    host.requests.clear()
    assert "already has it" in fetch().stdout
    assert host.requests == []


def test_a_sample_takes_the_prompts_that_most_speakers_read(fetch, tmp_path):
    fetch("--per-speaker", 1)
    recordings = load_corpus(tmp_path / "slr/manifest.csv").recordings
    assert [r.transcript for r in recordings] == ['"Well, take 1'] * 9


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_carries_on(fetch, host, db, ranges):
    host.breaks_after = 1000
    result = fetch()
    assert (result.exit_code, db.scalar(select(StoredCorpus))) == (1, None)
    assert "the connection kept breaking. Run the command again" in result.stderr
    host.requests, host.breaks_after, host.ranges = [], None, ranges
    assert "Imported 17 recordings" in fetch().stdout
    assert host.requests[0] == (FIRST_ZIP, 5000 * ranges)


def test_a_download_stopped_at_its_last_byte(fetch, host, tmp_path):
    (tmp_path / "slr").mkdir()
    (tmp_path / f"slr/{FIRST_ZIP}.part").write_bytes(host.files[FIRST_ZIP])
    assert "Imported 17 recordings" in fetch().stdout


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        (FIRST_ZIP, lambda data: data[:9000] + b"spoilt" + data[9006:], "arrived damaged"),
        (FIRST_ZIP, None, "404 (Not Found), so it has no such file. Give --mirror"),
        ("line_index_all.csv", lambda _: b"<p>Sign in, to the Wi-Fi, first", "is not the corpus's"),
    ],
)
def test_a_bad_reply_is_named_and_not_kept(fetch, host, name, spoil, message):
    sound = host.files.pop(name)
    if spoil:
        host.files[name] = spoil(sound)
    assert message in fetch().stderr
    host.files[name] = sound
    assert "Imported 17 recordings" in fetch().stdout


def test_an_unknown_accent_is_refused_before_any_download(fetch, host):
    assert "has no label 'manx'; it has irish," in fetch("--label", "manx").stderr
    assert host.requests == []


def test_an_import_is_all_or_nothing(isogloss, db, settings, tmp_path):
    rows = small_corpus(tmp_path)
    faulty = isogloss("corpus", "import", write_manifest(tmp_path, [*rows, ["x.wav", 9, "north"]]))
    assert "row 8: x.wav: the file was not found" in faulty.stderr
    assert db.scalar(select(StoredCorpus)) is None
    assert not list(settings.data_dir.glob("corpora/*"))
    sound = isogloss("corpus", "import", write_manifest(tmp_path, rows), "--name", "Dales")
    assert sound.stdout == "Imported 6 recordings as corpus 1, 'Dales'.\n"
