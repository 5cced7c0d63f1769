"""A data frame, as researchers hold one, gives the same result as the clean file."""

import pickle
from datetime import timedelta
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import isogloss
from engine.corpus.check import check_manifest
from tests.isogloss.material import MARKUP, judgements_of

FORMS = {
    "as read": lambda frame: frame,
    "nullable types": lambda frame: frame.convert_dtypes(),
    "None": lambda frame: frame.astype(object).where(frame.notna(), None),
    "floats": lambda frame: frame.astype({"speaker": float, "age": "float32", "synthetic": float}),
    "categoricals": lambda frame: frame.astype("category"),
    "Path objects": lambda frame: frame.assign(path=frame["path"].map(Path)),
    "a named index": lambda frame: frame.set_index(["speaker", "path"]),
    "an index that is also a column": lambda frame: frame.set_index("path", drop=False),
    "an index read back from CSV": lambda frame: frame.reset_index(names="Unnamed: 0"),
    "shuffled": lambda frame: frame.sample(frac=1, random_state=0),
    "filtered": lambda frame: pd.concat([frame, frame.assign(label="x")]).query("label != 'x'"),
    "an empty row": lambda frame: frame.reindex([99, *frame.index]),
    "empty columns": lambda frame: frame.assign(transcript=np.nan, start=pd.NaT, split=pd.NA),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_frame_gives_the_corpus_of_its_file(form, frame, corpus):
    given = FORMS[form](frame)
    before = given.copy()
    assert isogloss.load_corpus(given) == corpus
    assert_frame_equal(given, before)


def test_paths_start_from_the_folder_or_from_home(frame, manifest, corpus, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(manifest.parent))
    assert isogloss.load_corpus(frame, folder="~") == corpus == isogloss.load_corpus("~/corpus.csv")
    from_home = isogloss.load_corpus(frame.assign(path="~/" + frame["path"]))
    assert list(from_home.recordings["path"]) == list(corpus.recordings["path"])
    frame.assign(path="~/" + frame["path"]).to_csv(saved := tmp_path / "from-home.csv")
    assert isogloss.load_corpus(saved) == from_home
    assert not check_manifest(saved, confined=True).recordings


def test_reading_options_apply_to_a_frame(frame):
    renamed = frame.rename(columns={"label": "Side"}).assign(start=timedelta(seconds=1.125))
    corpus = isogloss.load_corpus(
        renamed,
        columns={"label": "Side", "sex": None},
        rows={"speaker": [110.0, 111], "age": 30},
        per_speaker=np.int64(1),
    )
    assert list(corpus.recordings.index) == ["f1-rp.wav@1.125-", "f1-us.wav@1.125-"]
    assert (corpus.labels, "sex" in corpus.recordings) == ([MARKUP, "rp"], False)


def test_a_corpus_loads_from_its_own_recordings(corpus):
    again = isogloss.load_corpus(corpus.recordings)
    columns = ["path", "speaker", "label", "sex", "age", "seconds", "synthetic"]
    assert_frame_equal(*(c.recordings[columns].reset_index(drop=True) for c in (again, corpus)))


def test_every_bad_row_is_listed(frame):
    frame.loc[0, "speaker"], frame.loc[2, "path"] = np.nan, "gone.wav"
    with pytest.raises(isogloss.IsoglossError, match=r"(?s)row 1: .*is blank.*row 3: gone.wav"):
        isogloss.load_corpus(frame)


def test_coded_judgements_in_a_frame_compare_like_the_clean_file(corpus, results, tmp_path):
    clean = judgements_of(corpus)
    clean.to_csv(tmp_path / "judgements.csv", index=False)
    coded = clean.assign(key=clean["answer"].map({"rp": 1.0, MARKUP: 2.0}), block=1)
    practice = coded.assign(key=np.nan, block=0)
    held = pd.concat([practice, coded]).drop(columns="answer").set_index("listener")
    comparison = isogloss.compare(
        held.sample(frac=1, random_state=0),
        results.scores.set_index("recording").astype({"system": "category"}),
        columns={"answer": "key"},
        rows={"block": 1},
        codes={1: "rp", 2: MARKUP},
    )
    expected = isogloss.compare(tmp_path / "judgements.csv", results)
    assert_frame_equal(comparison.summary, expected.summary)
    assert list(comparison.summary.loc["listeners", ["correct", "answers"]]) == [20, 24]
    assert comparison.confusion().counts.to_numpy().tolist() == [[8, 4], [0, 12]]
    assert_frame_equal(comparison.confusion("gmm-ubm").counts, results.confusion().counts)


def test_a_label_that_pandas_reads_as_missing_is_not_dropped(corpus, results, tmp_path):
    scores = results.scores.replace("rp", "NA").rename(columns={"p_rp": "p_NA"})
    judgements_of(corpus).replace("rp", "NA").to_csv(path := tmp_path / "judgements.csv")
    with pytest.raises(isogloss.IsoglossError, match=r"answers 'NA'.*keep_default_na=False"):
        isogloss.compare(pd.read_csv(path), scores, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
    with pytest.raises(isogloss.IsoglossError, match="keep_default_na=False"):
        isogloss.compare(pd.read_csv(path), results, codes={"NA": "rp"})
    with pytest.raises(isogloss.IsoglossError, match=r"(?s)label is blank.*keep_default_na=False"):
        isogloss.compare(path, scores.replace("NA", np.nan))
    whole = pd.read_csv(path, keep_default_na=False).assign(comment=np.nan)
    assert isogloss.compare(whole, scores).summary.loc["listeners", "answers"] == 24


@pytest.mark.parametrize("text", ["a;b;c\n1;2;3", "Title,,\na,b,c\n1,2,3", ",,\na,b,c\n1,2,3"])
def test_a_delimiter_or_header_that_pandas_missed_is_named(text):
    with pytest.raises(isogloss.IsoglossError, match="sep= or header="):
        isogloss.load_corpus(pd.read_csv(StringIO(text)))


def test_scores_saved_with_their_index_compare_alike(corpus, results, tmp_path):
    results.scores.to_csv(path := tmp_path / "saved.csv")
    judgements = judgements_of(corpus)
    expected = pickle.loads(pickle.dumps(isogloss.compare(judgements, results)))
    for scores in (path, pd.read_csv(path)):
        assert_frame_equal(isogloss.compare(judgements, scores).summary, expected.summary)
