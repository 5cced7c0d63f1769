"""Tables of judgements and scores, as people and other tools save them."""

from unicodedata import normalize

import openpyxl
import pytest

from engine.comparison.evidence import Score
from engine.comparison.reading.exports import add_export
from engine.comparison.reading.judgement_table import add_judgements
from engine.comparison.reading.score_table import read_scores
from engine.core.errors import IsoglossError

SCORES = """recording,speaker,label,fold,system,answer,p_NA,p_North Wales
NA/007/a.wav,007,NA,1,gmm-ubm,NA,0.75,0.25
NA/007/a.wav,007,NA,1,fused,North Wales,0.25,0.75
wales/b.wav,7,North Wales,2,fused,North Wales,0,1
"""
JUDGEMENTS = """listener,recording,answer,confidence
007,NA/007/a.wav,NA,2.5
7,wales/b.wav,North Wales,
"""


@pytest.fixture
def read(tmp_path):
    def read(judgements=JUDGEMENTS, scores=SCORES, encoding="utf-8"):
        (tmp_path / "j.csv").write_text(judgements, encoding)
        (tmp_path / "s.csv").write_text(scores, encoding)
        scores = read_scores(tmp_path / "s.csv")
        found = add_export(scores, tmp_path / "j.csv")
        assert found == add_judgements(scores, tmp_path / "j.csv", stored=True)
        return found

    return read


def test_clean_tables(read):
    found = read()
    assert (found.labels, found.machine, found.notes) == (["NA", "North Wales"], "fused", [])
    assert [clip.speaker for clip in found.clips.values()] == ["007", "7"]
    assert found.systems["gmm-ubm"].scores == {"NA/007/a.wav": Score("NA", [0.75, 0.25])}
    rows = [(each.listener, each.answer, each.confidence) for each in found.judgements]
    assert rows == [("007", "NA", 2.5), ("7", "North Wales", None)]


def european(text):
    return text.replace(",", ";").replace("0.", "0,").replace("2.5", "2,5")


def loud_headings(text):
    head, _, rest = text.partition("\n")
    return " , ".join(head.upper().split(",")) + "\n" + rest


@pytest.mark.parametrize(
    "saved",
    [
        european,
        loud_headings,
        lambda text: text.replace(",", "\t").replace("\n", "\r\n"),
        lambda text: "Pilot, March\n\n" + text.replace("\n", "\n,,,\n"),
        lambda text: text.replace("0.75", "75%").replace("0.25", "25 %"),
        lambda text: text.replace("p_North Wales", "p_north_wales"),
        lambda text: text.replace("p_", "P "),
        lambda text: "\n".join(",".join(line.split(",")[::-1]) for line in text.splitlines()),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_other_ways_of_saving_give_the_same(read, saved, encoding):
    assert read(saved(JUDGEMENTS), saved(SCORES), encoding) == read()


def test_a_workbook_gives_the_same(read, tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Listener", "Recording", "Answer", "Confidence"],
        ["007", "NA/007/a.wav", "NA", 2.5],
    ):
        book.active.append(row)
    book.active.append([7, "wales/b.wav", "North Wales"])
    book.save(tmp_path / "j.xlsx")
    clean = read()
    assert add_judgements(read_scores(tmp_path / "s.csv"), tmp_path / "j.xlsx") == clean


@pytest.mark.parametrize("name", [r"wales\b.wav", "B.WAV", "b", r"C:\study\wales\b.mp3"])
def test_a_recording_is_found_by_the_end_of_its_path(read, name):
    assert read(JUDGEMENTS.replace("wales/b.wav", name)) == read()


def test_an_answer_may_differ_from_its_label_in_case_and_spacing(read):
    assert read(JUDGEMENTS.replace("North Wales", "north  WALES")) == read()


def test_accents_are_the_same_composed_or_not(read):
    judgements, scores = (text.replace("NA", "Île") for text in (JUDGEMENTS, SCORES))
    found = read(judgements, normalize("NFD", scores))
    assert found.labels == ["North Wales", "Île"]
    assert [each.answer for each in found.judgements] == ["Île", "North Wales"]
    assert found.systems["fused"].scores["wales/b.wav"].probabilities == [1, 0]


def test_a_condition_is_one_however_it_is_typed(read):
    typed = ["Practice", "practice.", "ｐｒａｃｔｉｃｅ", "Noise", "noise."]
    rows = "".join(f"L{i},b,NA.,{condition}\n" for i, condition in enumerate(typed))
    found = read("listener,recording,answer,condition\n" + rows).judgements
    assert [each.condition for each in found] == ["practice"] * 3 + ["Noise"] * 2


def test_scores_need_only_answers_or_only_probabilities(read):
    rows = [line.split(",") for line in SCORES.splitlines()]
    answers = read(scores="\n".join(",".join(row[:6]) for row in rows))
    assert answers.systems["fused"].scores["wales/b.wav"] == Score("North Wales")
    assert read(scores="\n".join(",".join(row[:5] + row[6:]) for row in rows)) == read()


def test_what_is_left_out_is_counted(read):
    found = read(JUDGEMENTS + "7,wales/b.wav,NA,1\n7,england/b.wav,NA,1\n9,wales/b.wav,,\n")
    assert found.judgements == read().judgements
    assert found.notes == [
        "Judgements left out because their recordings have no score (such as england/b.wav): 1.",
        "Judgements left out because they have no answer: 1.",
        "Judgements left out because the listener had already judged that clip: 1.",
    ]


def test_the_columns_of_a_studys_export(read):
    found = read(
        "listener,recording,answer,excluded,condition,position,speaker_sex,speaker_age,"
        "guessed_gender,guessed_age,cues,listener_age,listener_lived_in,listener_familiar,synthetic\n"
        'A,b,NA,1.0,practice,3,F,41,Cannot tell,35,Tone|Words,34,,"north wales, NA",1\n'
    )
    (only,), clip = found.judgements, found.clips["wales/b.wav"]
    assert (clip.sex, clip.age, found.synthetic) == ("female", 41, True)
    assert (only.excluded, only.condition, only.position) == (True, "practice", 3)
    assert (only.guessed_sex, only.guessed_age, only.cues) == (None, 35, ["Tone", "Words"])
    assert only.groups == {"age": ["30–39"], "lived_in": [], "familiar": ["North Wales", "NA"]}


@pytest.mark.parametrize(
    ("judgements", "scores", "message"),
    [
        ("7,b,Welsh,1\n8,b,Welsh,1\n", "", "j.csv: rows 4, 5: answer 'Welsh' is not one of"),
        ("8,b,Don't know,1\n", "", """or leave it out with --code "Don't know=\""""),
        ("", "c,8,NA,1,fused.,NA,1,0\n", "system 'fused.' and 'fused' differ only in"),
        ("", "c,8,,1,fused,NA,1,0\n", "row 5: label is blank"),
        ("8,b,NA,high\n", "", "row 4: confidence 'high' is not a plain number"),
        (",b,NA,1\n", "", "row 4: listener is blank"),
        ("Ann,b,NA,1\nann,a,NA,1\n", "", "listener 'ann' and 'Ann' differ only in case"),
        ("8,b.wav,NA,1\n", "x/b.wav,8,NA,1,fused,NA,1,0\n", "could be 'wales/b.wav' or 'x/b.wav'"),
        ("", "c,8,NA,1,fused,NA,3.2,-1\n", "s.csv: row 5: the p_ columns must be probabilities"),
        ("", "c,8,Kent,1,fused,NA,1,0\n", "label 'Kent' is not one of"),
        ("", "wales/b.wav,8,NA,1,other,NA,1,0\n", "has another speaker or label"),
        ("", "wales/b.wav,7,North Wales,1,fused,NA,1,0\n", "fused has another score for"),
    ],
)
def test_a_fault_is_named_with_its_row(read, judgements, scores, message):
    with pytest.raises(IsoglossError) as caught:
        read(JUDGEMENTS + judgements, SCORES + scores)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("judgements", "message"),
    [
        (SCORES, "there is no 'listener' column"),
        ("listener,recording,answer\n", "headings but no rows"),
        ("listener,recording,answer\nA,stimulus-1,NA\n", "none of its recordings has a score"),
        ("listener,recording,answer,label\nA,b,NA,NA\n", "but 'North Wales' in the scores"),
    ],
)
def test_tables_that_do_not_belong_together_are_refused(read, judgements, message):
    with pytest.raises(IsoglossError, match=message):
        read(judgements)


ANSWERS_ONLY = "recording,speaker,label,system,answer\n0.wav,s0,a,m,a\n1.wav,s1,b,m,a\n"


def test_a_systems_answer_that_is_no_label_is_an_error_with_its_rows(read):
    scores = ANSWERS_ONLY + "2.wav,s2,b,m,unknown\n3.wav,s3,b,m,bb\n4.wav,s4,b,m,unknown\n"
    with pytest.raises(IsoglossError) as caught:
        read("listener,recording,answer\nL,0,a\n", scores)
    assert "rows 4, 6: answer 'unknown' is not one of the scores' labels (a, b)" in str(
        caught.value
    )
    assert "row 5: answer 'bb' is not one of" in str(caught.value)


def test_a_system_that_never_answers_is_named(read):
    found = read("listener,recording,answer\nL,0,a\n", ANSWERS_ONLY + "0.wav,s0,a,mute,\n")
    assert (list(found.systems), found.notes) == (["m"], ["mute gave no answer, and is left out."])


@pytest.mark.parametrize(
    "names", [("clean/0.wav", "noisy/0.wav"), ("0.wav", "noisy/0.wav"), ("0.flac", "0.mp3")]
)
@pytest.mark.parametrize("second_listener", ["L", "M"])
def test_two_files_may_not_share_one_score(read, names, second_listener):
    judgements = f"listener,recording,answer\nL,{names[0]},a\n{second_listener},{names[1]},b\n"
    with pytest.raises(IsoglossError) as caught:
        read(judgements, ANSWERS_ONLY)
    assert f"{names[0]!r} and {names[1]!r} would share the score of '0.wav'" in str(caught.value)


def test_one_file_may_be_spelt_in_several_ways(read):
    names = ["wales/b.wav", r"WALES\B.WAV", "b", "./wales/b"]
    rows = "".join(f"L{number},{name},NA\n" for number, name in enumerate(names))
    found = read("listener,recording,answer\n" + rows)
    assert [each.recording for each in found.judgements] == ["wales/b.wav"] * 4


def test_a_slip_in_a_recordings_label_makes_no_new_label(read):
    rows = "".join(f"{n}.wav,s{n},Glasgow,m,Glasgow\n" for n in (2, 3)) + "4.wav,s4,{},m,a\n"
    judgements = "listener,recording,answer\nL,0,a\n"
    with pytest.raises(IsoglossError, match=r"only '4.wav' has the label 'Glasgw'.*is 'Glasgow'"):
        read(judgements, ANSWERS_ONLY + rows.format("Glasgw"))
    with pytest.raises(IsoglossError, match=r"row 6: label .* control character"):
        read(judgements, ANSWERS_ONLY + rows.format("a\x1b[0m"))
    assert "Leeds" in read(judgements, ANSWERS_ONLY + rows.format("Leeds")).labels
    assert (
        "Glasgw" in read(judgements + "L,4,Glasgw\n", ANSWERS_ONLY + rows.format("Glasgw")).labels
    )


def test_a_row_of_totals_is_not_counted_as_a_blank_judgement(read):
    assert read(JUDGEMENTS + "Total,,,2.5\n") == read()
