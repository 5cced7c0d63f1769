"""A listener who makes the requests that a browser makes, cheaply enough to run by the thousand."""

import asyncio
import json
import random
import re
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

AHEAD = 2
"""This, the timeouts and the pauses between attempts are those of static/listening/."""
_SENDING_SECONDS, _DOWNLOAD_SECONDS, _LONGEST_PAUSE_SECONDS = 10, 20, 4
_PAGE_SECONDS = 300
"""How long a browser waits for a page or a form. A listener gives any request up after that."""

_FORM = "Content-Type: application/x-www-form-urlencoded\r\n"
_BY_SCRIPT = "Accept: application/json\r\n"
_ASSETS = re.compile(rb'(?:href|src)="(/static/[^"]+)"')

Trial = dict[str, Any]


@dataclass(frozen=True)
class Reply:
    status: int
    headers: dict[str, str]
    body: bytes


class Browser:
    """Keeps a cookie, the static files, and a connection for each request that it has at once."""

    def __init__(self, port: int) -> None:
        self.failures: Counter[str] = Counter()
        self._port, self._cookie = port, ""
        self._cached: dict[str, dict[str, str]] = {}
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def ask(
        self, path: str, body: str | None = None, headers: str = "", timeout: float = _PAGE_SECONDS
    ) -> Reply:
        """The reply, after as many attempts as it takes. Any refusal is an error."""
        method, tries = "GET" if body is None else "POST", 0
        deadline = time.monotonic() + _PAGE_SECONDS
        while time.monotonic() < deadline:
            tries += 1
            try:
                async with asyncio.timeout(timeout * min(tries, 8)):
                    reply = await self._exchange(f"{method} {path}", headers, body or "")
            except (OSError, asyncio.IncompleteReadError) as error:
                self.failures["timeout" if isinstance(error, TimeoutError) else "connection"] += 1
            else:
                if reply.status < 400:
                    return reply
                if reply.status < 500:
                    raise RuntimeError(f"The server refused a listener: {reply.body!r:.300}")
                self.failures[str(reply.status)] += 1
            pause = min(0.25 * 2**tries, _LONGEST_PAUSE_SECONDS)
            await asyncio.sleep(pause * random.uniform(0.5, 1))
        raise TimeoutError("The server stopped answering.")

    async def fetch_assets(self, page: bytes) -> None:
        """Fetch a page's styles and scripts, or check that any which may change are current."""
        for path in map(bytes.decode, _ASSETS.findall(page)):
            if (held := self._cached.get(path)) is None:
                self._cached[path] = (await self.ask(path)).headers
            elif "immutable" not in held["cache-control"]:
                await self.ask(path, headers=f"If-None-Match: {held['etag']}\r\n")

    def close(self) -> None:
        for _, writer in self._idle:
            writer.close()

    async def _exchange(self, line: str, headers: str, body: str) -> Reply:
        reader, writer = await self._connection()
        headers += f"Cookie: {self._cookie}\r\nContent-Length: {len(body)}\r\n"
        try:
            writer.write(f"{line} HTTP/1.1\r\nHost: 127.0.0.1\r\n{headers}\r\n{body}".encode())
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().splitlines()[:-1]
            pairs = [(name.lower(), value) for name, value in (x.split(": ", 1) for x in lines)]
            content = await reader.readexactly(int(dict(pairs).get("content-length", 0)))
        except BaseException:
            writer.close()
            raise
        self._idle.append((reader, writer))
        for name, value in pairs:
            if name == "set-cookie" and value.startswith("isogloss_listener="):
                self._cookie = value.partition(";")[0]
        return Reply(int(first.split()[1]), dict(pairs), content)

    async def _connection(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        while self._idle:
            reader, writer = self._idle.pop()
            if not (reader.at_eof() or writer.is_closing()):
                return reader, writer
            writer.close()
        return await asyncio.open_connection("127.0.0.1", self._port, limit=2**20)


class Listener(Browser):
    """Takes a study that was made from the template `accent`."""

    def __init__(self, port: int, home: str, labels: list[str], *, assets: bool = True) -> None:
        super().__init__(port)
        self._home, self._labels, self._assets = home, labels, assets
        self.trials: list[Trial] = []
        self.acknowledged: dict[str, tuple[str, int | None]] = {}
        """The answer and confidence that the server said it had saved, by the trial's token."""
        self.waits: list[tuple[float, float]] = []
        """When each answer in the test was due to be sent, and when it was acknowledged."""

    async def load_page(self) -> bytes:
        page = (await self.ask(self._home)).body
        if self._assets:
            await self.fetch_assets(page)
        found = re.search(rb"data-trials='(.*?)'>", page)
        self.trials = json.loads(found[1]) if found else []
        return page

    async def enter(self) -> None:
        """Go from consent to the first clip, through the questionnaire and the volume check."""
        await self._submit("consent", agree="yes")
        replies = urlencode({"gender": "Prefer not to say", "age": "30"})
        await self.ask(f"{self._home}/about", replies, _FORM + _BY_SCRIPT, _SENDING_SECONDS)
        await self.load_page()
        await self._fetch_sound(self.trials[0])
        await self._answer(self.trials[0])
        await self.load_page()
        await self._submit("start")
        await self._fetch_sound(self.trials[0])

    async def listen(self, pace: float) -> None:
        """Answer each trial about `pace` seconds after it is shown, and fetch sounds ahead."""
        async with asyncio.TaskGroup() as fetching:
            for index, trial in enumerate(self.trials):
                due = time.monotonic() + pace * random.uniform(0.8, 1.2)
                first = index + AHEAD if index else 1
                for ahead in self.trials[first : index + AHEAD + 1]:
                    fetching.create_task(self._fetch_sound(ahead))
                await asyncio.sleep(due - time.monotonic())
                await self._answer(trial)
                self.waits.append((due, time.monotonic()))
        if b'id="pseudonym"' not in await self.load_page():
            raise RuntimeError("A listener who answered every trial was not thanked.")

    async def _submit(self, action: str, **form: str) -> None:
        await self.ask(f"{self._home}/{action}", urlencode(form), _FORM)
        await self.load_page()

    async def _fetch_sound(self, trial: Trial) -> None:
        reply = await self.ask(f"{self._home}/sounds/{trial['token']}", timeout=_DOWNLOAD_SECONDS)
        if not reply.body.startswith(b"RIFF"):
            raise RuntimeError("A sound was not a WAV file.")

    async def _answer(self, trial: Trial) -> None:
        replies: dict[str, Any] = {"answer": 3} if trial["form"] == "attention" else {}
        if trial["form"] == "clip":
            replies = {"answer": random.choice(self._labels), "confidence": random.randint(1, 5)}
            replies |= {"guessed_gender": "Cannot tell", "guessed_age": 40}
        body = {"replies": {key: [str(value)] for key, value in replies.items()}, "plays": 1}
        path = f"{self._home}/answers/{trial['token']}"
        reply = await self.ask(path, json.dumps(body), _BY_SCRIPT, _SENDING_SECONDS)
        if not json.loads(reply.body)["saved"]:
            raise RuntimeError("An answer was not saved.")
        answer = str(replies.get("answer", "heard"))
        self.acknowledged[trial["token"]] = answer, replies.get("confidence")
