import gzip
import json
import pickle
import tracemalloc

import pytest

from engine.core.errors import IsoglossError
from engine.core.names import name_key
from engine.corpus.manifest import read_manifest
from engine.formats.tables import reader
from engine.formats.tables.layout import Column, MappingError, Preset, TableSchema
from engine.formats.tables.mapping import ColumnMapping
from engine.formats.tables.reader import read_table
from engine.formats.tables.table import TableError
from engine.formats.tables.view import TableView, preview_of

KIND = TableSchema(
    [
        Column("path", "the audio", required=True, usual=["file", "audio_*"]),
        Column("label", "the group", required=True, usual=["accent", "dialect"], rivals=["class"]),
        Column("text", "what is said", doubtful=["prompt"]),
    ],
    [Preset("Tool", ["tool_id"], {"label": ["region"]}, {"event": ["clip_*"]}, quoted_tabs=False)],
)


@pytest.fixture
def saved(tmp_path):
    def saved(data):
        (tmp_path / "t.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
        return tmp_path / "t.csv"

    return saved


def opened(path, columns=(), rows=()):
    return TableView(path, KIND, ColumnMapping.from_options(columns, rows), filtered=bool(rows))


def cells(path, columns=(), rows=()):
    return [row.cells for row in opened(path, columns, rows).read().rows]


def test_names_differ_only_in_their_letters():
    assert name_key(" Co\u0302te\xa0 D’IVOIRE.") == name_key("côte d’ivoire")
    assert name_key("schön") != name_key("schon")


def test_usual_headings_are_recognised_under_a_title(saved):
    path = saved("Our corpus;\nAudio File;Accent;Age\na.wav;x;3\n")
    assert cells(path) == [{"path": "a.wav", "label": "x", "age": "3"}]


@pytest.mark.parametrize(
    ("header", "message", "choice", "label"),
    [
        (
            "file,accent,dialect",
            "'accent' or 'dialect'; give --column label=accent",
            "dialect",
            "c",
        ),
        ("file,label,Class", "could be in 'label' or 'Class'", "class", "c"),
        ("file,label,Label", "two columns are headed 'Label'", "Label (2)", "c"),
        ("file,my group,b", "no 'label' column .*--column label=HEADING", "My  Group", "b"),
    ],
)
def test_doubt_is_a_question_that_an_option_settles(saved, header, message, choice, label):
    path = saved(f"{header}\na,b,c\n")
    with pytest.raises(MappingError, match=f"t.csv: .*{message}") as caught:
        cells(path)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    assert cells(path, [f"label={choice}"])[0]["label"] == label


def test_a_column_can_be_refused(saved):
    path = saved("file,label,prompt\na,b,c\n")
    with pytest.raises(MappingError, match="--column text=prompt or --column text= for none"):
        cells(path)
    assert cells(path, ["text="]) == [{"path": "a", "label": "b", "prompt": "c"}]
    assert cells(path, ["label=prompt"]) == [{"path": "a", "original_label": "b", "label": "c"}]


@pytest.mark.parametrize(
    ("columns", "rows", "message"),
    [
        (["label"], [], "not of the form NAME=HEADING"),
        (["label=a", "Label=b"], [], "both 'a' and 'b'"),
        (["accent=label"], [], "'accent' is not a column's name"),
        (["label=acent"], [], "no column is headed 'acent'"),
        ([], ["age=3"], "no column is headed 'age'"),
        ([], ["label=y"], "no row where accent is 'y'; accent holds 'x'"),
    ],
)
def test_mistaken_options_are_named(saved, columns, rows, message):
    with pytest.raises(IsoglossError, match=message):
        cells(saved("file,accent\na,x\n"), columns, rows)


def test_a_preset_chooses_columns_and_rows_until_the_user_does(saved):
    path = saved('tool_id\tfile\tregion\taccent\tevent\n1\t"a\tn\tx\tclip_1\n2\tb\ts\ty\tpause\n')
    table = (file := opened(path)).read()
    assert [(row.cells["path"], row.cells["label"]) for row in table.rows] == [('"a', "n")]
    assert file.passed_over == 1
    assert [row["label"] for row in cells(path, ["label=accent"], ["Event=*"])] == ["x", "y"]
    preview = preview_of(opened(path))
    assert (preview.tool, preview.rows) == ("Tool", [["1", '"a', "n", "x", "clip_1"]])
    assert preview.mapping.columns == {"label": "region", "path": "file"}
    assert preview.values["event"] == {"clip_1": 1, "pause": 1}
    assert ColumnMapping.from_json(preview.mapping.to_json()) == preview.mapping


def test_a_table_past_the_limits_is_cut_down_with_flat_memory(saved, monkeypatch):
    path = saved("file,accent,x\n" + "".join(f"{n},{n % 1000},{'x' * 2000}\n" for n in range(9000)))
    monkeypatch.setattr(reader, "MAX_BYTES", 1 << 20)
    with pytest.raises(TableError, match=r"larger than the limit.*--rows"):
        read_manifest(path)
    tracemalloc.start()
    table = (file := opened(path, rows=["accent=7", "accent=seven"])).read()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(table.rows), file.passed_over) == (9, 8991)
    assert table.notes == ("t.csv: no row has 'seven' under 'accent'",)
    assert peak < path.stat().st_size / 3


RECORDS = [{"a": {"b": 1.50}, "c": [{"d": None}], "e": [3, "é"]}, {"f": True}]
LINES = "".join(f"{json.dumps(record)}\n" for record in RECORDS)


@pytest.mark.parametrize(
    "data",
    [
        LINES,
        gzip.compress(LINES.encode(), mtime=0),
        LINES.encode("utf-16"),
        json.dumps(RECORDS),
        json.dumps({"trials": RECORDS}, indent=1),
        "".join(json.dumps([record]) for record in RECORDS),
    ],
)
def test_json_is_flattened(saved, data):
    assert [(row.number, row.cells) for row in read_table(saved(data)).rows] == [
        (1, {"a.b": "1.5", "c.0.d": "", "e": "3|é", "f": ""}),
        (2, {"a.b": "", "c.0.d": "", "e": "", "f": "true"}),
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (LINES + '{"a": \n', "line 3 is not valid JSON"),
        (LINES + "7\n", "row 3 is not a JSON object"),
        pytest.param('[{"a": ' + "[" * 100_000, "nested too deeply", id="deep"),
        (gzip.compress(LINES.encode(), mtime=0)[:-9], "damaged or cut short"),
    ],
)
def test_faulty_json_is_named(saved, data, message):
    with pytest.raises(TableError, match=f"t.csv: .*{message}"):
        read_table(saved(data))
