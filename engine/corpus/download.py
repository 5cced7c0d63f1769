"""Downloads that resume after an interruption."""

from http import HTTPStatus
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

from engine.core.errors import IsoglossError
from engine.core.progress import Progress

_ATTEMPTS = 5
_BLOCK = 1 << 16
_TIMEOUT_SECONDS = 60


def download(url: str, path: Path, progress: Progress) -> None:
    """Download to PATH.part, which a later call resumes, and rename it when it is complete."""
    if not url.startswith(("https://", "http://")):
        raise IsoglossError(f"{url} is not a web address; begin it with https://")
    if path.exists():
        return
    part = path.with_name(path.name + ".part")
    for _ in range(_ATTEMPTS):
        try:
            _append(url, part, progress)
        except HTTPError as error:
            reason = f"the server answered {error.code} ({error.reason})"
            if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                part.unlink(missing_ok=True)
            elif error.code in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
                raise IsoglossError(
                    f"{url}: {reason}, so it has no such file. Give --mirror the address of a web "
                    "folder that has it."
                ) from None
            elif error.code < HTTPStatus.INTERNAL_SERVER_ERROR:
                break
        except URLError as error:
            reason = f"the server cannot be reached ({error.reason})"
            break
        except (HTTPException, ConnectionError, TimeoutError):
            reason = "the connection kept breaking"
        else:
            part.replace(path)
            return
    raise IsoglossError(f"{url}: {reason}. Run the command again to carry on from here.")


def _append(url: str, part: Path, progress: Progress) -> None:
    size = part.stat().st_size if part.exists() else 0
    request = Request(url, headers={"Range": f"bytes={size}-"} if size else {})
    with urlopen(request, timeout=_TIMEOUT_SECONDS) as reply:
        if reply.status != HTTPStatus.PARTIAL_CONTENT:
            size = 0
        total = size + int(reply.headers.get("Content-Length", 0))
        with part.open("ab" if size else "wb") as file:
            while block := reply.read1(_BLOCK):
                size += file.write(block)
                progress(
                    f"Downloading {part.stem}: {size / 1e6:,.0f} MB",
                    size / max(total, size),
                )
    if size < total:
        raise IncompleteRead(b"", total - size)
