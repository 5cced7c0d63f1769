"""Tables and archives as the bytes of a file to take away."""

import io
import zipfile
from collections.abc import Iterable

from engine.formats.tables.writing import write_csv


def csv_file(header: Iterable[str], rows: Iterable[Iterable[object]]) -> bytes:
    """Safe to open in a spreadsheet. Without the byte-order mark, Excel garbles UTF-8."""
    text = io.StringIO()
    write_csv(text, header, rows)
    return text.getvalue().encode("utf-8-sig")


def zip_file(files: Iterable[tuple[str, bytes]]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files:
            archive.writestr(name, content)
    return packed.getvalue()
