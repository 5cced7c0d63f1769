"""Writes a zip a piece at a time, so that a download of any size needs little memory."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path


class _Pipe(io.BytesIO):
    """A buffer that is emptied as it is read. With no `tell`, zipfile never seeks back in it."""

    def tell(self) -> int:
        raise io.UnsupportedOperation("tell")

    def drain(self) -> bytes:
        written = self.getvalue()
        self.seek(0)
        self.truncate()
        return written


def zip_chunks(contents: Mapping[str, bytes], audio: Mapping[str, Path]) -> Iterator[bytes]:
    """Both are by name in the zip. Audio is read one file at a time, and is not compressed."""
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
        for name, path in audio.items():
            archive.writestr(name, path.read_bytes(), compresslevel=0)
            yield pipe.drain()
    yield pipe.drain()
