import csv
import datetime
import io
import tempfile
import zipfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.corpus.manifest import read_manifest
from engine.formats.tables import reader, workbooks
from engine.formats.tables.reader import read_table
from engine.formats.tables.table import MemoryTable, TableError
from engine.formats.tables.writing import write_csv

TEXT = "path,speaker,label\na.wav,007,NA\nb.wav,Zoë,Ynys Môn\n"
ROWS = [
    {"path": "a.wav", "speaker": "007", "label": "NA"},
    {"path": "b.wav", "speaker": "Zoë", "label": "Ynys Môn"},
]


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "table.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_table(tmp_path / "table.csv", required=("path", "speaker", "label"))

    return read


@pytest.mark.parametrize(
    "data",
    [
        TEXT,
        TEXT.replace(",", ";"),
        TEXT.replace(",", ", "),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", ",,\n,,,\n\n"),
        TEXT.replace("007", "\xa0007\u200b "),
        TEXT.replace("path,speaker,label", " Path ,SPEAKER,Label"),
        TEXT.encode("utf-8-sig"),
        TEXT.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + TEXT.replace(",", ";"),
        "Our corpus, second year, with one label each\nlabel,accent\n\n" + TEXT,
        TEXT.replace("b.wav", "path,speaker,label\nb.wav"),
    ],
)
def test_tables_as_people_save_them(read, data):
    assert [row.cells for row in read(data).rows] == ROWS


@pytest.mark.parametrize("label", ["é", "ʃʌʔəɹɔːɑ̃", "北京", "Łódź", "مصر", "±§¶©", "😀"])
def test_utf8_is_never_taken_for_something_else(read, label):
    assert read(f"path,speaker,label\na,b,{label}\n").rows[0].cells["label"] == label


def test_a_workbook_is_read_as_it_looks(read):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the corpus"])
    sheet = book.create_sheet("Recordings")
    for row in [["Title"], [], ["Path", "Speaker", "Label"], ["a.wav", 7, "NA"]]:
        sheet.append(row)
    sheet.append(list(ROWS[1].values()))
    sheet["B4"].number_format = "000"
    book.save(file := io.BytesIO())
    assert [(row.number, row.cells) for row in read(file.getvalue()).rows] == [
        (4, ROWS[0]),
        (5, ROWS[1]),
    ]
    book.copy_worksheet(sheet)
    book.save(file := io.BytesIO())
    with pytest.raises(TableError, match="both hold a table"):
        read(file.getvalue())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "the table is empty"),
        ("path,label\na,b\n", "no 'speaker' column; the headings are 'path', 'label'"),
        ("path,speaker,label,Label\n", "two columns are headed 'Label'"),
        (TEXT + "c.wav,x,Leeds, Yorkshire\n", "row 4 has more cells"),
        (TEXT.replace("NA", '"NA'), "row 2: a quotation mark"),
        (TEXT.replace("NA", '"NA').replace("Ynys", '"Ynys'), "row 2: a quotation mark"),
        (b"PK\x03\x04 and no more", "not a readable workbook"),
        (bytes(range(256)) * 20, ""),
    ],
)
def test_faults_are_named(read, data, message):
    with pytest.raises(TableError, match=f"table.csv: .*{message}"):
        read(data)


def test_limits(read, monkeypatch):
    monkeypatch.setattr(reader, "MAX_ROWS", 2)
    with pytest.raises(TableError, match="limit of 2 rows"):
        read(TEXT + "c,d,e\n")
    monkeypatch.setattr(reader, "MAX_BYTES", 10)
    with pytest.raises(TableError, match="larger than the limit"):
        read(TEXT)


def test_a_decimal_mark_is_never_guessed(read):
    commas, points = (read(f"path;speaker;label\na;b;{n}\n") for n in ("2,5", "2.5"))
    assert [commas.number(text) for text in ("2,5", "1,234", "0.125")] == [2.5, 1.234, 0.125]
    assert points.number("1.234") == 1.234
    assert {points.number(text) for text in ("1,200.5", "1.200,5", "1\xa0200,5")} == {1200.5}
    for table, text in [(commas, "1.234"), (points, "1,234")]:
        with pytest.raises(ValueError, match=r"could be 1\.234 or 1234"):
            table.number(text)
    for text in ("nan", "inf", "1_0", "1e999", "1,200,5"):
        with pytest.raises(ValueError, match="not a plain number"):
            points.number(text)


def test_ages_in_any_digits_are_read_and_one_that_is_not_a_number_is_noted(tmp_path):
    rows = "".join(f"a.wav,b,c,{age}\n" for age in ("３４", "٢٥", "n/a", "40 yrs"))
    (tmp_path / "m.csv").write_text(f"path,speaker,label,age\n{rows}", "utf-8")
    manifest = read_manifest(tmp_path / "m.csv")
    assert [entry.recording.age for entry in manifest.entries] == [34, 25, None, None]
    assert "(1, such as '40 yrs' in row 5) count as unknown" in manifest.notes[0]


def test_formulae_are_written_as_text():
    write_csv(file := io.StringIO(), ["=a"], [["=1+1", "+A1", " @x", "-x", -1.5, "-1.5", None]])
    assert file.getvalue().splitlines() == ["'=a", "'=1+1,'+A1,' @x,'-x,-1.5,-1.5,"]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_formula_starts_whichever_delimiter_a_spreadsheet_expects(delimiter):
    texts = ["a;=1+1;", "b\n@x", "c\t+A1", 'd; "=A1', "\t=A1", "e\r-A1"]
    write_csv(file := io.StringIO(), ["key", "a;=b"], enumerate(texts))
    rows = csv.reader(io.StringIO(file.getvalue(), newline=None), delimiter=delimiter)
    starts = {cell.lstrip('" \t')[:1] for row in rows for cell in row}
    assert starts.isdisjoint("=+-@")


@given(st.lists(st.text("ab =+-@'\",;\t\n1", max_size=8).map(str.strip), min_size=1, max_size=5))
def test_what_is_written_is_read_back(texts):
    with tempfile.TemporaryDirectory() as folder:
        write_csv(path := Path(folder, "t.csv"), ["key", "text"], enumerate(texts))
        rows = read_table(path, required=("key", "text")).rows
    assert [row.cells["text"] for row in rows] == texts


@pytest.mark.parametrize("rows", [1, 60])
@pytest.mark.parametrize(
    ("label", "encoding"),
    [
        *((label, "utf-8") for label in ("Łódź", "Québec 😀", "Москва", "ʃɪbəlɛθ")),
        *((label, "cp1252") for label in ("Zürich", "São Paulo", "Ñuñoa", "it’s", "Tromsø")),
    ],
)
def test_a_few_accented_letters_are_read_as_they_were_saved(tmp_path, label, encoding, rows):
    text = "path,label\n" + "".join(f"{n}.wav,{'x' if n % 3 else label}\n" for n in range(rows))
    (tmp_path / "table.csv").write_text(text, encoding)
    table = read_table(tmp_path / "table.csv")
    assert (table.rows[0].cells["label"], bool(table.notes)) == (label, encoding == "cp1252")


@pytest.mark.parametrize(
    ("label", "encoding", "shown"),
    [("Łódź", "cp1250", "£ ó Ÿ"), ("Омск", "cp1251", "Î ê ì ñ"), ("Zürich", "mac_roman", "Ÿ")],
)
def test_another_code_page_is_never_misread_in_silence(tmp_path, label, encoding, shown):
    (tmp_path / "table.csv").write_text(f"path,speaker,label\na.wav,b,{label}\n", encoding)
    (note,) = read_manifest(tmp_path / "table.csv").notes
    assert f"(Windows-1252), with the characters {shown}. If it should hold others" in note


def test_a_table_in_memory_is_read_as_a_file_is(tmp_path):
    rows = [["a.wav", " 007", "NA", ""], ["", "", "", ""], ["b.wav", "Zoë", "Ynys Môn", "mael"]]
    table = MemoryTable("the frame", ["File", "Speaker", "Label", "sex"], rows, tmp_path)
    first, last = read_manifest(table).entries
    assert (first.recording.path, first.recording.speaker) == (tmp_path / "a.wav", "007")
    assert (last.place, list(last.faults)) == ("row 3", ["sex"])
    with pytest.raises(TableError, match="the frame: there is no 'path' column"):
        read_table(table, required=["path"])


def test_a_workbook_s_numbers_dates_and_errors_are_text_and_its_hidden_sheets_are_ignored(read):
    book = openpyxl.Workbook()
    book.active.append([None, "path", "speaker", "label"])
    values = {
        "7": 7.0,
        "2.5": 2.5,
        "True": True,
        "2020-01-02 00:00:00": datetime.date(2020, 1, 2),
        "62.5": datetime.timedelta(seconds=62.5),
        "#N/A": "#N/A",
        "": "=1+1",
    }
    for value in values.values():
        book.active.append([None, "a.wav", 12, value])
    book.active["C3"].number_format = "0000"
    book.copy_worksheet(book.active).sheet_state = "hidden"
    book.save(file := io.BytesIO())
    rows = read(file.getvalue()).rows
    assert [row.cells["label"] for row in rows] == list(values)
    assert [row.cells["speaker"] for row in rows[:3]] == ["12", "0012", "12"]


def test_an_opendocument_spreadsheet_is_read(read):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, line.split(',')))}</table:table-row>"
        for line in TEXT.splitlines()
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="A">{rows}</table:table>')
    assert [row.cells for row in read(file.getvalue()).rows] == ROWS


def test_a_workbook_past_the_limit_of_cells_is_refused(read, monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_CELLS", 99)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["J10"] = "path"
    book.save(file := io.BytesIO())
    with pytest.raises(TableError, match="limit of 99 cells"):
        read(file.getvalue())


def test_a_long_cell_is_read_without_raising_the_csv_module_s_own_limit(read):
    label = "x" * (csv.field_size_limit() + 1)
    assert read(f"path,speaker,label\na,b,{label}\n").rows[0].cells["label"] == label


def test_a_folder_s_manifest_is_preferred_to_the_workbook_that_it_was_exported_from(tmp_path):
    (tmp_path / "manifest.csv").write_text(TEXT, "utf-8")
    (tmp_path / "manifest.ods").write_bytes(b"PK\x03\x04")
    assert len(read_manifest(tmp_path).entries) == 2
