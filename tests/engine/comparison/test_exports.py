"""Results as jsPsych, Gorilla, PsychoPy, PCIbex and Qualtrics save them."""

import csv
import io
import json
import random
from dataclasses import replace

import pytest

from engine.comparison.reading.exports import add_export, preview_judgements, write_judgements
from engine.comparison.reading.judgement_table import add_judgements
from engine.comparison.reading.score_table import read_scores
from engine.core.errors import IsoglossError
from engine.formats.tables.mapping import ColumnMapping

TRUTH = {"north1": "north", "north10": "north", "south1": "south", "south_2": "south"}
ANSWERS = {
    "A": ["north", "south", "south", "north"],
    "B": ["south", "north", "south", "south"],
    "C": ["north", "north", "north", "south"],
}
TRIALS = [(who, *pair) for who in ANSWERS for pair in zip(TRUTH, ANSWERS[who], strict=True)]
BUTTON, KEY = {"north": 0, "south": 1}, {"north": "f", "south": "j"}
BUTTONS, KEYS = ["0=north", "1=south"], ["f=north", "j=south"]


def table(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def records(rows):
    """As CSV, with nested values as JSON."""
    headings = list(dict.fromkeys(key for row in rows for key in row))
    cells = [[row.get(heading, "") for heading in headings] for row in rows]
    nested = [[json.dumps(c) if isinstance(c, dict | list) else c for c in row] for row in cells]
    return table([headings, *nested])


def own(who):
    return [(clip, answer) for listener, clip, answer in TRIALS if listener == who]


class Reader:
    def __init__(self, folder):
        rows = [[f"audio/{clip}.opus", clip, label, "m", label] for clip, label in TRUTH.items()]
        header = ["recording", "speaker", "label", "system", "answer"]
        (folder / "scores.csv").write_text(table([header, *rows]))
        self.folder, self.scores = folder, read_scores(folder / "scores.csv")

    def save(self, content):
        if isinstance(content, str):
            (self.folder / "export.csv").write_text(content, "utf-8")
            return self.folder / "export.csv"
        for name, text in content.items():
            (path := self.folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
        return self.folder / "data"

    def __call__(self, content, columns=(), rows=(), codes=()):
        """Also checks that confirming the preview, and storing the result, change nothing."""
        path, mapping = self.save(content), ColumnMapping.from_options(columns, rows, codes)
        found = add_export(self.scores, path, mapping)
        preview = preview_judgements(path, self.scores, mapping)
        assert not preview.questions
        (stored := self.folder / "stored" / "Judgements").parent.mkdir(exist_ok=True)
        write_judgements(path, self.scores, preview.mapping, stored)
        again = add_judgements(self.scores, stored, stored=True)
        assert replace(again, notes=[]) == replace(found, notes=[])
        return found


@pytest.fixture
def read(tmp_path):
    return Reader(tmp_path)


def trials(evidence):
    """With the listeners renamed A, B and C, in the order of their first judgements."""
    names = list(dict.fromkeys(each.listener for each in evidence.judgements))
    return [
        ("ABCD"[names.index(each.listener)], evidence.clips[each.recording].speaker, each.answer)
        for each in evidence.judgements
    ]


def jspsych(who, trial, **everywhere):
    rows = [
        {"trial_type": "preload", "success": True},
        {"trial_type": "html-button-response", "stimulus": "<p>Begin</p>", "response": 0},
        *(row for clip, answer in own(who) for row in trial(f"stim/{clip}.mp3", answer)),
        {"trial_type": "survey-text", "response": {"age": "30", "home": "north"}},
    ]
    return [{"rt": 4100, **row, "trial_index": n, **everywhere} for n, row in enumerate(rows)]


def pressed(file, answer):
    return [{"trial_type": "audio-button-response", "stimulus": file, "response": BUTTON[answer]}]


def typed(file, answer):
    return [{"trial_type": "audio-keyboard-response", "stimulus": file, "response": KEY[answer]}]


def in_html(file, answer):
    stimulus = f'<p>Who\'s this?</p><audio controls src="https://x.org/{file}?v=2&amp;a=1"></audio>'
    return [
        {"trial_type": "html-button-response", "stimulus": stimulus, "response": BUTTON[answer]}
    ]


def surveyed(file, answer):
    return [{"trial_type": "survey-multi-choice", "played": file, "response": {"Q0": answer}}]


def asked_afterwards(file, answer):
    return [
        {"trial_type": "audio-keyboard-response", "stimulus": file, "response": None},
        {"trial_type": "html-button-response", "stimulus": "Where?", "response": BUTTON[answer]},
    ]


def asked_after_continuing(file, answer):
    played, asked = asked_afterwards(file, answer)
    return [played | {"response": 0}, asked]


def asked_after_a_pause(file, answer):
    played, asked = asked_afterwards(file, answer)
    pause = {"trial_type": "html-keyboard-response", "stimulus": "+", "response": None}
    return [played, pause, asked, asked | {"stimulus": "Sure?", "response": 1}]


def keyed_by_number(file, answer):
    return [{**typed(file, answer)[0], "choices": ["1", "2"], "response": BUTTON[answer] + 1}]


def shuffled(file, answer):
    choices = random.Random(file + answer).sample(["north", "south"], 2)
    return [{**pressed(file, answer)[0], "choices": choices, "response": choices.index(answer)}]


@pytest.mark.parametrize(
    ("trial", "codes"),
    [
        (pressed, BUTTONS),
        (typed, KEYS),
        (in_html, BUTTONS),
        (surveyed, []),
        (asked_afterwards, BUTTONS),
        (shuffled, []),
    ],
)
@pytest.mark.parametrize("form", ["one file", "a CSV each", "a JSON each", "joined arrays"])
def test_jspsych(read, trial, codes, form):
    named = [
        row for who in ANSWERS for row in jspsych(who, trial, run_id=who, PROLIFIC_PID=who * 2)
    ]
    content = {
        "one file": records(named),
        "a CSV each": {f"{who}.csv": records(jspsych(who, trial)) for who in ANSWERS},
        "a JSON each": {f"{who}/data.json": json.dumps(jspsych(who, trial)) for who in ANSWERS},
        "joined arrays": "\n".join(json.dumps(jspsych(who, trial)) for who in ANSWERS),
    }[form]
    found = read(content, codes=codes)
    assert trials(found) == TRIALS
    assert (found.skipped_rows, found.left_out) == ({"they name no recording": 9}, {})


@pytest.mark.parametrize(
    ("trial", "columns", "codes"),
    [
        (asked_after_continuing, [], BUTTONS),
        (asked_after_a_pause, [], BUTTONS),
        (keyed_by_number, [], ["1=north", "2=south"]),
        (surveyed, ["answer=response"], []),
    ],
)
def test_other_designs_in_jspsych(read, trial, columns, codes):
    content = {f"{who}.csv": records(jspsych(who, trial)) for who in ANSWERS}
    content["A.csv"] = content["A.csv"].replace("<p>Begin</p>", "UklG" * 50_000)  # Saved audio.
    assert trials(read(content, columns, codes=codes)) == TRIALS


def test_joined_files_whose_columns_differ_in_order_are_refused(read):
    second = [dict(reversed(row.items())) for row in jspsych("B", pressed)]
    with pytest.raises(IsoglossError, match=r"row 9 is another header.*give a folder"):
        read(records(jspsych("A", pressed)) + records(second), codes=BUTTONS)


def test_a_buttons_number_is_never_guessed(read):
    content = records(jspsych("A", pressed))
    with pytest.raises(IsoglossError, match=r"rows 4, 7: response '0' is not .* --code 0=LABEL"):
        read(content)
    preview = preview_judgements(read.save(content), read.scores)
    assert (preview.tool, preview.uncoded, preview.labels) == (
        "jsPsych",
        ["0", "1"],
        ["north", "south"],
    )
    with pytest.raises(IsoglossError, match="'nroth', which is not one of the scores' labels"):
        read(content, codes=["0=nroth", "1=south"])
    assert read(content, codes=["0=north", "1="]).left_out == {"they have no answer": 2}
    with pytest.raises(IsoglossError, match=r"button \d is '\w+' here, but its code says"):
        read(records([row for who in ANSWERS for row in jspsych(who, shuffled)]), codes=BUTTONS)


def test_a_buttons_number_is_no_label_even_if_spelt_the_same(read, tmp_path):
    text = (tmp_path / "scores.csv").read_text()
    (tmp_path / "scores.csv").write_text(
        text.replace("north,m,north", "1,m,1").replace("south,m,south", "0,m,0")
    )
    read.scores = read_scores(tmp_path / "scores.csv")
    with pytest.raises(IsoglossError, match="'0' is a button's or choice's number"):
        read(records(jspsych("A", pressed)))
    found = read(records(jspsych("A", pressed)), codes=["0=1", "1=0"])
    assert [each.answer for each in found.judgements] == ["1", "0", "0", "1"]


def test_two_questions_about_a_recording_are_not_mixed_up(read):
    def rated_first(file, answer):
        rating = {**pressed(file, "north")[0], "task": "sure"}
        return [rating, {**pressed(file, answer)[0], "task": "accent"}]

    content = {f"{who}.csv": records(jspsych(who, rated_first)) for who in ANSWERS}
    with pytest.raises(IsoglossError, match="several answers for one recording, where task is"):
        read(content, codes=BUTTONS)
    assert trials(read(content, rows=["task=accent"], codes=BUTTONS)) == TRIALS


GORILLA = [
    "Event Index",
    "Participant Private ID",
    "Zone Type",
    "Response",
    "display",
    "ANSWER",
    "f",
]


def gorilla(header=GORILLA, kinds=("content_web_audio", "response_button_text")):
    rows = [
        [0, who, kind, response, "trial", TRUTH[clip], f"{clip}.mp3"]
        for who, clip, answer in TRIALS
        for kind, response in zip(kinds, ("AUDIO STARTED", answer), strict=True)
    ]
    return table([header, *rows, ["END OF FILE"]])


def test_gorillas_answer_key_is_not_taken_for_the_answers(read):
    second = ["Event Index", "Participant Private ID", "Response Type", "Response", "Display"]
    second += ["Spreadsheet: answer", "Spreadsheet: my clip"]
    renamed = ["Event Index", "listener", *GORILLA[2:-1], "recording"]
    for content in (gorilla(), gorilla(second, ("info", "response")), gorilla(renamed)):
        found = read(content)
        assert (trials(found), sum(found.skipped_rows.values())) == (TRIALS, 13)
    with pytest.raises(IsoglossError, match="could be in 'ANSWER' or 'picked'"):
        read(gorilla().replace("Response", "picked"))
    assert "Every answer is right" in read(gorilla(), ["answer=ANSWER"]).notes[-1]


@pytest.mark.parametrize("heading", ["Response", "picked"])
def test_where_two_columns_could_be_the_answer_the_user_is_asked(read, heading):
    rows = [[who, clip, TRUTH[clip], answer] for who, clip, answer in TRIALS]
    content = table([["listener", "recording", "ANSWER", heading], *rows])
    with pytest.raises(IsoglossError, match=f"--column answer=ANSWER or --column answer={heading}"):
        read(content)
    assert trials(read(content, [f"answer={heading}"])) == TRIALS


def test_an_answer_column_that_is_always_right_is_asked_about(read):
    rows = [[who, clip, TRUTH[clip], KEY[answer]] for who, clip, answer in TRIALS]
    with pytest.raises(IsoglossError, match="'answer' is right, so it may be the answer key"):
        read(table([["participant", "stimulus", "answer", "pressed"], *rows]))


def test_answers_added_to_a_tools_table_are_preferred_to_its_codes(read):
    rows = [[*trial, "response_keyboard", KEY[trial[-1]]] for trial in TRIALS]
    header = ["listener", "recording", "answer", "Zone Type", "Response"]
    assert trials(read(table([header, *rows]))) == TRIALS


def test_codes_show_which_column_is_the_answer(read):
    rows = [[who, f"{clip}.wav", KEY[answer], 1.2, 3] for who, clip, answer in TRIALS]
    header = ["participant", "sound", "key_resp.keys", "key_resp.rt", "sure.response"]
    assert trials(read(table([header, *rows]), codes=KEYS)) == TRIALS


def test_answers_beside_their_own_codes_are_not_in_doubt(read):
    rows = [[who, clip, answer, KEY[answer]] for who, clip, answer in TRIALS]
    assert trials(read(table([["listener", "recording", "answer", "response"], *rows]))) == TRIALS


def test_practice_is_asked_about(read):
    content = gorilla().replace(
        "END OF FILE", "0,D,response_keyboard,north,practice,north,north1.mp3"
    )
    with pytest.raises(IsoglossError, match=r"seem to be practice.*--rows display=trial"):
        read(content)
    assert trials(read(content, rows=["display=trial"])) == TRIALS
    assert len(read(content, rows=["display=*"]).judgements) == 13


def psychopy(who, participant):
    header = ["soundFile", "corrAns", "trials.thisN", "ready.keys", "key_resp.keys", "key_resp.rt"]
    about = [participant, "2023.2.3", ""]
    rows = [
        [f"sounds\\{clip}.wav", KEY[TRUTH[clip]], n, "", KEY[answer], 1.2, *about]
        for n, (clip, answer) in enumerate(own(who))
    ]
    late = ["sounds\\north1.wav", "f", 4, "", "None", "", *about]
    first = ["", "", "", "space", "", "", *about]
    return "\ufeff" + table([[*header, "participant", "psychopyVersion", ""], first, *rows, late])


@pytest.mark.parametrize("participants", ["123", ["", "", ""]])
def test_psychopy(read, participants):
    content = {f"{who}.csv": psychopy(who, n) for who, n in zip(ANSWERS, participants, strict=True)}
    content["B.csv"] = content["B.csv"].replace(",j,1.2", ",['j'],[1.2]")
    content |= {"aborted.csv": "\ufeff", "conditions.csv": "soundFile,answer\nnorth1.wav,north\n"}
    found = read(content | {"A.log": "1 EXP", "._A.csv": "\0"}, codes=KEYS)
    assert (trials(found), found.left_out) == (TRIALS, {"they have no answer": 3})
    assert "The files that were skipped are 'aborted.csv', 'conditions.csv'." in found.notes


def test_blocks_with_a_column_each_are_read_as_one(read):
    header = ["participant", "sound", "first.keys", "second.keys"]
    rows = [
        [who, f"{clip}.wav", *((answer, "") if "1" in clip else ("", answer))]
        for who, clip, answer in TRIALS
    ]
    with pytest.raises(IsoglossError, match=r'--column "answer=first.keys\|second.keys" to read'):
        read(table([header, *rows]))
    preview = preview_judgements(read.save(table([header, *rows])), read.scores)
    assert preview.headings[-1] == "first.keys|second.keys"
    assert trials(read(table([header, *rows]), ["answer=first.keys|second.keys"])) == TRIALS


def test_trials_wrapped_with_their_listeners_name(read):
    files = [json.dumps({"subject": who, "data": jspsych(who, pressed)}) for who in ANSWERS]
    found = read({f"{n}.json": text for n, text in enumerate(files)}, codes=BUTTONS)
    assert (trials(found), found.judgements[0].listener) == (TRIALS, "A")


def test_files_that_share_a_participant_number_are_asked_about(read):
    content = {f"{who}.csv": psychopy(who, "001") for who in ANSWERS}
    with pytest.raises(IsoglossError, match=r'--column "listener=\(file\)" if each file'):
        read(content, codes=KEYS)
    assert trials(read(content, ["listener=(file)"], codes=KEYS)) == TRIALS


def test_a_fault_in_a_folder_names_its_file(read):
    content = {"A.csv": "recording,answer,confidence\nnorth1,north,1\n"}
    content["B.csv"] = "confidence,recording,answer\n1,north1,north\nhigh,south1,north\n"
    with pytest.raises(IsoglossError, match=r"B\.csv: row 3: confidence 'high'"):
        read(content)


def test_pcibex(read):
    names = ["Results reception time", "MD5 hash of participant's IP address", "Label"]
    names += ["PennElementType", "PennElementName", "Parameter", "Value", "Comments"]
    lines = []
    for time, who in enumerate(ANSWERS):  # All three used one computer.
        lines += [
            "#",
            "# Results on Mon, 02 Mar 2026",
            "# Columns below this comment are as follows:",
        ]
        lines += [f"# {number}. {name}." for number, name in enumerate(names, start=1)]
        lines += [f'{time},ab12,intro,TextInput,id,Final,"Jo,NULL']
        lines += ["# 8. label.", "# 9. clip.", "# 10. Comments."]
        for clip, answer in own(who):
            for event in (
                f"Scale,sure,Choice,{time}",
                f"Scale,accent,Choice,{answer}",
                "A,a,play,1",
            ):
                lines += [f"{time},ab12,test,{event},x,{clip}.mp3,NULL"]
    found = read("\n".join(lines))
    assert trials(found) == TRIALS
    assert found.skipped_rows == {
        "of their Parameter": 12,
        "they name no recording": 3,
        "they answer another question, by their PennElementName": 12,
    }


def pcibex(events, note="x"):
    names = ["Results reception time", "Participant hash", "Order number of item"]
    names += ["PennElementType", "Parameter", "Value", "a", "b", "c", "d", "e", "Comments"]
    lines = ["# Columns below this comment are as follows:"]
    lines += [f"# {number}. {name}." for number, name in enumerate(names, start=1)]
    lines += ["# 7. note.", "# 8. clip.", "# 9. Comments."]
    for item, (who, clip, answer) in enumerate(TRIALS):
        lines += [f"1772445600,{who},{item},{e},{note},{clip}.mp3,NULL" for e in events(answer)]
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("note", ["one\ntwo", "\n\n#2\n3\n", "yes, quite"])
def test_a_pcibex_cell_may_hold_line_breaks_and_commas(read, note):
    found = read(pcibex(lambda answer: [f"Scale,Choice,{answer}"], note))
    assert (trials(found), found.skipped_rows) == (TRIALS, {})


def test_a_pcibex_listeners_last_choice_counts(read):
    found = read(pcibex(lambda answer: ["Scale,Choice,north", f"Scale,Choice,{answer}"]))
    assert trials(found) == TRIALS
    assert found.skipped_rows == {"the listener then changed that answer": 12}


def test_a_pcibex_file_that_is_cut_short_is_refused(read):
    with pytest.raises(IsoglossError, match="cut short in row 28"):
        read(pcibex(lambda answer: [f"Scale,Choice,{answer}"])[:-20])


def qualtrics(tag, text, code=str, status=("IP Address", "Survey Preview")):
    header = [
        ["Status", "ResponseId"],
        ["Response Type", "ID de réponse"],
        ['{"ImportId":"x"}'] * 2,
    ]
    for number, clip in enumerate(TRUTH, start=1):
        header[0] += [tag.format(n=number, clip=clip), f"T{number}_Page Submit"]
        header[1] += [text.format(n=number, clip=clip), "Timing - Page Submit"]
        header[2] += ['{"ImportId":"QID"}'] * 2
    rows = [
        [status[who == "P"], f"R_{who}", *(cell for a in answers for cell in (code(a), 2.5))]
        for who, answers in {"P": ANSWERS["A"], **ANSWERS}.items()
    ]
    return table([*header, *rows])


@pytest.mark.parametrize(
    ("tag", "text"),
    [
        ("{clip}", "Where?"),
        ("Q{n}_{clip}.mp3", "Where?"),
        ("{clip}_accent", "Where?"),
        ("{n}_Q5", "https://x.org/{clip}.mp3 - Choose the correct accent"),
    ],
)
def test_qualtrics(read, tag, text):
    found = read(qualtrics(tag, text))
    assert trials(found) == TRIALS
    assert found.skipped_rows == {
        "they continue the header": 2,
        "they are previews, tests or spam": 1,
    }
    assert len(read(qualtrics(tag, text), rows=["Status=*"]).judgements) == 16


def test_qualtrics_with_numbers_for_choices_and_for_questions(read):
    content = qualtrics("Q{n}", "Where?", lambda answer: BUTTON[answer] + 1, (0, 1))
    with pytest.raises(IsoglossError, match="if each recording has a column, name each as in"):
        read(content)
    columns = [f"{clip}=Q{number}" for number, clip in enumerate(TRUTH, start=1)]
    with pytest.raises(IsoglossError, match="--code 1=LABEL"):
        read(content, columns)
    mapping = ColumnMapping.from_options(columns, codes=["1=north", "2=south"])
    assert trials(add_export(read.scores, read.save(content), mapping)) == TRIALS


def test_a_wide_table_with_two_questions_and_gaps(read):
    header = ["participant", "listener_age", "west9"]
    header += [heading for clip in TRUTH for heading in (clip, f"{clip} sure")]
    rows = [[who, 34, "north", *(c for a in ANSWERS[who] for c in (a, 4))] for who in ANSWERS]
    found = read(table([header, *rows, ["D"]]), ["confidence=* sure"])
    assert trials(found) == TRIALS
    assert (found.judgements[0].confidence, found.judgements[0].groups) == (4, {"age": ["30–39"]})
    assert any("could hold answers: 'west9'" in note for note in found.notes)
    assert "Empty cells, which are no judgements: 4." in found.notes


def test_a_wide_tables_answer_key_is_no_listener(read):
    rows = [["Correct", *TRUTH.values()], *([who, *answers] for who, answers in ANSWERS.items())]
    found = read(table([["participant", *TRUTH], *rows]))
    assert (trials(found), found.skipped_rows) == (TRIALS, {"they are the answer key": 4})


def test_a_file_name_in_qualtrics_embedded_data_is_not_the_recording(read):
    rows = [[who, *answers, "north1.mp3"] for who, answers in ANSWERS.items()]
    assert trials(read(table([["ResponseId", *TRUTH, "first"], *rows]))) == TRIALS


def test_a_wide_table_with_two_conditions(read):
    header = ["subject", *(f"{clip}_{name}" for clip in TRUTH for name in ("clear", "noise"))]
    rows = [[who, *(c for a in ANSWERS[who] for c in (a, "south"))] for who in ANSWERS]
    with pytest.raises(IsoglossError, match=r"could be in '\*_clear' or '\*_noise'.*a condition"):
        read(table([header, *rows]))
    found = read(table([header, *rows]), ["condition=(question)"])
    assert [each.condition for each in found.judgements] == ["*_clear", "*_noise"] * 12
    assert trials(found)[::2] == TRIALS


def test_conditions_under_another_heading_are_pointed_out(read):
    rows = [[*trial, snr] for trial in TRIALS for snr in (0, 6)]
    with pytest.raises(IsoglossError, match="keep each with --column condition=SNR"):
        read(table([["subject", "sound", "response", "SNR"], *rows]))
    ours = table([["listener", "recording", "answer", "SNR"], *rows])
    assert "keep each with --column condition=SNR" in read(ours).notes[-1]
    assert len(read(ours, ["condition=SNR"]).judgements) == 24


def test_swapped_codes_are_pointed_out_by_the_tools_own_marks(read):
    rows = [[who, clip, KEY[a], int(a == TRUTH[clip])] for who, clip, a in TRIALS]
    content = table([["participant", "sound", "resp.keys", "resp.corr"], *rows])
    assert "disagrees" not in " ".join(read(content, codes=KEYS).notes)
    assert "whether 12 of 12 answers" in read(content, codes=["f=south", "j=north"]).notes[-1]


def test_keys_that_are_counterbalanced_between_listeners_are_refused(read):
    first, other = TRIALS[0][0], {"north": "south", "south": "north"}
    rows = [
        [who, clip, KEY[a if who == first else other[a]], int(a == TRUTH[clip])]
        for who, clip, a in TRIALS
    ]
    content = table([["participant", "sound", "resp.keys", "resp.corr"], *rows])
    with pytest.raises(IsoglossError, match="the keys seem to be counterbalanced"):
        read(content, codes=KEYS)
    assert len(read(content, rows=[f"participant={first}"], codes=KEYS).judgements) == 4


def test_a_wide_table_with_a_column_for_each_listener(read):
    rows = [[clip, TRUTH[clip], *(a[n] for a in ANSWERS.values())] for n, clip in enumerate(TRUTH)]
    content = table([["file", "gold", *ANSWERS], *rows])
    with pytest.raises(IsoglossError, match="'gold' is right, so it may be the answer key"):
        read(content)
    assert sorted(trials(read(content, ["label=gold"]))) == TRIALS


@pytest.mark.parametrize(
    "name",
    [
        "sounds/{}.mp3",
        "C:\\My study\\{}.WAV",
        "https://x.org/a%20b/{}.mp3?key=a/b.wav",
        '["stim/{}.ogg"]',
    ],
)
def test_a_recording_is_matched_in_any_folder(read, name):
    rows = [[who, name.format(clip), answer] for who, clip, answer in TRIALS]
    assert trials(read(table([["listener", "recording", "answer"], *rows]))) == TRIALS


def test_files_in_two_other_folders_do_not_share_a_score(read):
    content = "listener,recording,answer\nA,clean/north1.wav,north\nA,noisy/north1.wav,south\n"
    with pytest.raises(IsoglossError, match=r"would share the score of 'audio/north1\.opus'"):
        read(content)


def test_a_trials_number_is_not_taken_for_a_recordings_name(read, tmp_path):
    (tmp_path / "s.csv").write_text("recording,speaker,label,system,answer\n1,a,x,m,x\n2,b,y,m,x\n")
    read.scores = read_scores(tmp_path / "s.csv")
    found = read("subject,trial,stimulus,response\nA,1,2.wav,x\nA,2,1.wav,y\n")
    assert [(each.recording, each.answer) for each in found.judgements] == [("2", "x"), ("1", "y")]


def test_a_listener_keeps_a_judgement_under_each_condition(read):
    rows = [[*trial, condition] for trial in TRIALS for condition in ("clear", "noise", "Noise")]
    found = read(table([["listener", "recording", "answer", "condition"], *rows]))
    assert [each.condition for each in found.judgements] == ["clear", "noise"] * 12
    assert found.left_out == {"the listener had already judged that clip": 12}


@pytest.mark.parametrize(
    "name",
    [
        *(f"gorilla-answer-key/{name}.csv" for name in ("export", "renamed", "renamed-fully")),
        *(f"jspsych-export/{name}.csv" for name in ("export", "renamed", "renamed-same-folder")),
        "pcibex-results/results.csv",
        "qualtrics-wide/export.csv",
    ],
)
def test_the_sample_exports(shared, name):
    path, buttons = shared / "cases" / name, ColumnMapping(codes={"0": "england", "1": "usa"})
    found = add_export(read_scores(path.with_name("scores.csv")), path, buttons)
    right = [each.answer == found.clips[each.recording].label for each in found.judgements]
    assert (sum(right), len(right), found.left_out) == (9, 18, {})
