"""A researcher's browser and API client, and what their requests cost the server."""

import secrets
import time
from collections.abc import Callable
from typing import Any

import httpx

from benchmarks.revisions import Cost, PeakMemory
from benchmarks.servers import Server, cpu_seconds, wait_until_idle

PATIENCE_SECONDS = 900
_POLL_SECONDS = 0.05


class Researcher:
    """Signs in to a running server. `pages` and `api` raise an error for any refusal."""

    def __init__(self, server: Server) -> None:
        self.server = server
        token = server.run("token", "create", "benchmark").strip()
        self.api = _client(f"{server.address}/api/v1", {"Authorization": f"Bearer {token}"})
        self.pages = _client(server.address, {"Accept": "text/html,*/*"})
        self.pages.post(server.run("account", "link", "--port", server.port).strip())

    def submit(self, path: str, files: Any = None, **fields: object) -> httpx.Response:
        """Post a form as a browser does. Returns the page that it leads to."""
        return self.pages.post(path, data=fields | {"form_key": secrets.token_hex()}, files=files)

    def publish(self, model: bytes) -> None:
        """Import a model file, and make it the default."""
        number = self.api.post("/models/import", files={"file": model}).json()["id"]
        self.api.patch(f"/models/{number}", json={"published": True})

    def finished(self, path: str) -> dict[str, Any]:
        """Poll a resource of the API until its job has ended, and return it."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            resource = self.api.get(path).json()
            if resource["job"]["state"] == "done":
                return resource
            if resource["job"]["state"] not in ("queued", "running"):
                raise RuntimeError(f"The job of {path} failed: {resource['job']['error']}")
            time.sleep(_POLL_SECONDS)
        raise TimeoutError(f"The job of {path} has not ended.")

    def measure(self, requests: Callable[[], object], times: int = 1) -> Cost:
        """The mean cost of the requests to the server, with its worker and process pools."""
        wait_until_idle(process := self.server.process)
        cpu_before, began = cpu_seconds(process), time.perf_counter()
        with PeakMemory(process.pid) as peak:
            for _ in range(times):
                requests()
            wall_seconds = time.perf_counter() - began
        return Cost(wall_seconds / times, (cpu_seconds(process) - cpu_before) / times, peak.bytes)


def _client(base_url: str, headers: dict[str, str]) -> httpx.Client:
    def check(reply: httpx.Response) -> None:
        if reply.is_error:
            raise RuntimeError(f"{reply.url.path} gave {reply.status_code}: {reply.read()!r:.300}")

    return httpx.Client(
        base_url=base_url,
        headers=headers,
        timeout=PATIENCE_SECONDS,
        trust_env=False,
        follow_redirects=True,
        event_hooks={"response": [check]},
    )
