import base64
import io
import re
from itertools import zip_longest
from pathlib import PurePath
from unittest.mock import Mock

import numpy as np
import pytest
import soundfile
from matplotlib.image import imread
from sqlalchemy import select

from app.corpora.importing import import_corpus
from app.corpora.orm import StoredCorpus, Upload
from app.corpora.service import as_corpus, recordings_of
from app.corpora.spectrogram import draw_signal
from engine.core.audio import Audio
from engine.corpus import check_cache, inspection
from engine.corpus.check import load_corpus
from engine.corpus.samples import load_audio
from engine.corpus.speaker_tiers.given import given_alignment
from engine.formats.annotations.textgrid import write_textgrid
from engine.formats.audio.decoding import digest
from engine.phonetics.tiers import Alignment, Tier
from tests.app.small_corpus import files_in, members_of, zipped
from tests.sounds import babble


def upload(client, run_jobs, members, name="Mine.zip"):
    address = client.post("/corpora/uploads", files={"archive": (name, zipped(members))}).url.path
    run_jobs()
    return address


def test_an_upload_is_decoded_once_and_leaves_no_cache(
    client, db, settings, run_jobs, small_manifest, small_corpus, monkeypatch
):
    monkeypatch.setattr(check_cache, "_is_settled", lambda version: True)
    monkeypatch.setattr(inspection, "inspect", decoding := Mock(wraps=inspection.inspect))
    address = upload(client, run_jobs, members_of(small_manifest.parent))
    client.post(f"{address}/import")
    run_jobs()
    assert db.scalars(select(StoredCorpus)).one().digest == small_corpus.digest
    assert decoding.call_count == len(small_corpus.recordings)
    assert not list(settings.data_dir.rglob(check_cache.CHECKS))


def test_an_upload_shows_its_balance_and_is_imported_only_when_asked(
    client, db, settings, run_jobs, small_manifest, small_corpus
):
    address = upload(client, run_jobs, members_of(small_manifest.parent))
    preview = client.get(address).text
    assert "no problems" in preview and "Scottish" in preview and "synthetic speech" in preview
    assert not db.scalars(select(StoredCorpus)).all()

    client.post(f"{address}/import")
    client.post(f"{address}/import")
    run_jobs()
    stored = db.scalars(select(StoredCorpus)).one()
    assert client.get(address).url.path == f"/corpora/{stored.id}"
    assert (stored.name, stored.digest) == ("Mine", small_corpus.digest)
    assert all(
        digest(load_audio(r)) == r.digest for r in as_corpus(db, stored, settings).recordings
    )
    assert not files_in(settings, "uploads")


def test_folders_of_labels_and_speakers_need_no_manifest(api, run_jobs, small_corpus):
    members = {
        f"Corpus/{r.label}/{r.label}-{r.speaker}/é.flac": r.path.read_bytes()
        for r in small_corpus.recordings
    }
    sent = api.post("/api/v1/uploads", files={"archive": ("a.zip", zipped(members))})
    assert sent.status_code == 202 and sent.json()["findings"] is None
    run_jobs()
    address = f"/api/v1/uploads/{sent.json()['id']}"
    assert [row["speakers"] for row in api.get(address).json()["findings"]["balance"]] == [8, 8, 8]
    api.post(f"{address}/import")
    run_jobs()
    corpus = api.get(f"/api/v1/corpora/{api.get(address).json()['corpus_id']}").json()
    assert (corpus["labels"], corpus["size"]["recordings"]) == (list(small_corpus.labels), 24)


def test_an_uploads_own_alignments_are_kept_and_an_unusable_one_is_a_problem(
    client, db, settings, run_jobs, small_manifest, tmp_path
):
    members = members_of(small_manifest.parent)
    header, *rows = members["manifest.csv"].decode().splitlines()
    names = [row.partition(",")[0] for row in rows]
    words = Tier.of([(0.25, 0.75, "grassy"), (0.75, 1.5, "harbour")])
    write_textgrid(tmp_path / "grid", Alignment(words, Tier.of([(0.25, 0.5, "K")])), 2)
    members["Grids/a.TextGrid"] = (tmp_path / "grid").read_text("utf-8").encode("utf-16")
    members["b.TextGrid"] = (tmp_path / "grid").read_bytes()[:300]
    members["all.ctm"] = "".join(
        f"{PurePath(name).stem} 1 0.5 1.0 {word}\n"
        for name, word in zip(names[2:4], ("thistle", "heather"), strict=True)
    ).encode()
    files = ["grids\\a.textgrid", "b.TextGrid", "all.ctm", "all.ctm"]
    lines = [f"{row},{file}" for row, file in zip_longest(rows, files, fillvalue="")]
    members["manifest.csv"] = "\n".join([f"{header},alignment", *lines]).encode()

    address = upload(client, run_jobs, members)
    assert f"{names[1]}: b.TextGrid: the TextGrid is damaged" in client.get(address).text
    members["b.TextGrid"] = members["Grids/a.TextGrid"]
    address = upload(client, run_jobs, members)
    client.post(f"{address}/import")
    run_jobs()
    stored = as_corpus(db, db.scalars(select(StoredCorpus)).one(), settings)
    kept = {r.id: given_alignment(r, r.alignment).words for r in stored.recordings if r.alignment}
    assert kept == {
        names[0]: words,
        names[1]: words,
        names[2]: Tier.of([(0.5, 1.5, "thistle")]),
        names[3]: Tier.of([(0.5, 1.5, "heather")]),
    }


def test_every_problem_is_shown_at_once_and_nothing_is_imported(
    client, db, settings, run_jobs, small_manifest
):
    members = members_of(small_manifest.parent)
    missing, empty, text = list(members)[:3]
    del members[missing]
    address = upload(client, run_jobs, members | {empty: b"", text: b"Dear all, " * 50})
    shown = client.get(address).text
    assert "3 problems" in shown and all(name in shown for name in (missing, empty, text))
    assert client.post(f"{address}/import").status_code == 409
    assert not files_in(settings, "corpora")
    client.post(f"{address}/discard")
    assert not db.scalars(select(Upload)).all() and not files_in(settings, "uploads")


@pytest.mark.parametrize("subtype", ["PCM_16", "FLOAT"])
def test_stretches_and_channels_are_stored_apart_with_their_samples_exact(
    db, settings, tmp_path, subtype
):
    call = np.column_stack([babble(1, 4), babble(2, 4)])
    soundfile.write(tmp_path / "call.wav", call, 8000, subtype)
    (tmp_path / "m.csv").write_text(
        "path,speaker,label,channel,start,end\ncall.wav,a,x,1,0,2\ncall.wav,b,y,2,1.5,4\n"
    )
    source = load_corpus(tmp_path / "m.csv", training=False)
    stored = as_corpus(db, import_corpus(db, settings, source, "Call"), settings).recordings
    assert [digest(load_audio(r)) for r in stored] == [r.digest for r in source.recordings]
    assert len({r.path for r in stored}) == 2


def test_recordings_are_filtered_and_paged(client, api, corpus, monkeypatch):
    def listed(**query):
        return set(re.findall(r"/recordings/(\d+)", client.get(page, params=query).text))

    page = f"/corpora/{corpus.id}"
    assert len(listed(label="US")) == 8
    assert len(listed(label="US", search=" SYNTHETIC-F2")) == 1
    monkeypatch.setattr("app.server.routes.PAGE_LENGTH", 20)
    assert len(listed(page=2)) == 4 and not listed(page=2) & listed()

    last = api.get(f"/api/v1{page}/recordings", params={"limit": 10, "offset": 20}).json()
    assert (last["total"], len(last["items"])) == (24, 4)


def test_a_recording_plays_at_its_length_and_can_be_entered_midway(api, db, corpus):
    recording = recordings_of(db, corpus.id)[0]
    address = f"/api/v1/recordings/{recording.id}/audio"
    whole = api.get(address).content
    assert soundfile.info(io.BytesIO(whole)).duration == pytest.approx(recording.seconds)
    assert api.get(address, headers={"Range": "bytes=100-199"}).content == whole[100:200]


def test_the_spectrogram_shows_a_tone_at_its_time_and_frequency():
    times = np.arange(88_200) / 44_100
    tone = (np.sin(2 * np.pi * 2000 * times) * (times > 1.5)).astype(np.float32)
    drawn = draw_signal(Audio(tone, 44_100))
    ink = 1 - imread(io.BytesIO(base64.b64decode(drawn.spectrogram.partition(",")[2])))[..., 0]
    rows, columns = ink.shape
    assert (1 - ink.sum(axis=1).argmax() / rows) * drawn.top_hz == pytest.approx(2000, abs=80)
    assert (ink.max(axis=0) > 0.5).argmax() / columns == pytest.approx(0.75, abs=0.01)
