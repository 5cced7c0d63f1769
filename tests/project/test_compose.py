"""docker-compose.yml's own commands, as separate processes, with no Docker."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from app.platform.settings import Settings
from tests.app.processes import until
from tests.app.small_corpus import LABELS, write_small_corpus
from tests.formats.make import SMALL
from tests.postgres import free_port
from tests.project.processes import ROOT, printed, running

TEXT = (ROOT / "docker-compose.yml").read_text("utf-8")
SITE = "https://listen.example.org"
DOT_ENV = {"POSTGRES_PASSWORD": "made up", "ISOGLOSS_PUBLIC_URL": SITE}
FROM_THE_PROXY = {
    "Host": "listen.example.org",
    "X-Forwarded-Proto": "https",
    "X-Forwarded-For": "192.0.2.1",
    "Origin": SITE,
}


def services(**dot_env):
    def fill(match):
        name, operator, text = match.groups()
        value = dot_env[name] if operator == "?" else dot_env.get(name, "")
        return {"?": value, "-": value or text, "+": value and text}[operator]

    return yaml.safe_load(re.sub(r"\$\{(\w+):([-+?])([^}]*)\}", fill, TEXT))["services"]


def test_there_is_no_default_secret():
    with pytest.raises(KeyError, match="POSTGRES_PASSWORD"):
        services()


def test_every_service_is_watched_and_keeps_its_data():
    for name, service in services(**DOT_ENV).items():
        assert service["healthcheck"]["test"] and service["restart"], name
        assert {"data", "database"} & {mount.partition(":")[0] for mount in service["volumes"]}
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
    assert re.findall(r"^USER (.*)", (ROOT / "Dockerfile").read_text(), re.M) == ["10001"]


def test_every_setting_reaches_the_containers():
    passed = services(**DOT_ENV)["gpu-worker"]["environment"]
    assert {f"ISOGLOSS_{name.upper()}" for name in Settings.model_fields} - set(passed) == {
        "ISOGLOSS_DATA_DIR"
    }


class Stack:
    """The services, with the containers' names, folders and ports changed to this machine's."""

    def __init__(self, folder, database_url):
        self.services, self.port, self.folder = services(**DOT_ENV), str(free_port()), folder
        self.here = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "ISOGLOSS_DATA_DIR": str(folder / "data"),
            "ISOGLOSS_DATABASE_URL": database_url.replace("+psycopg", ""),
        }

    def options(self, name):
        given = {key: value or "" for key, value in self.services[name]["environment"].items()}
        return {"env": os.environ | given | self.here, "cwd": self.folder}

    def up(self, name, *more):
        return running(
            [*self.services[name]["command"], *more], self.log(name), **self.options(name)
        )

    def log(self, name):
        return self.folder / f"{name}.log"

    def execute(self, *command):
        return subprocess.check_output(command, text=True, **self.options("web")).strip()

    def healthy(self, name):
        _, *check = self.services[name]["healthcheck"]["test"]
        check = [word.replace(":8000", f":{self.port}") for word in check]
        return subprocess.run(check, capture_output=True, **self.options(name)).returncode == 0


def finished(api, path):
    def look():
        reply = api.get(path).raise_for_status().json()
        return reply["job"]["state"] not in ("queued", "running") and reply

    reply = until(look)
    assert reply["job"]["state"] == "done", reply["job"]
    return reply


def test_the_stack_takes_a_corpus_to_a_model_behind_an_https_proxy(tmp_path, postgres_url):
    stack = Stack(tmp_path, postgres_url)
    (tmp_path / "corpus").mkdir()
    write_small_corpus(tmp_path / "corpus")
    archive = Path(shutil.make_archive(tmp_path / "corpus", "zip", tmp_path, "corpus"))
    assert not stack.healthy("web") and not stack.healthy("worker")
    with (
        stack.up("web", "--host", "127.0.0.1", "--port", stack.port) as web,
        stack.up("worker") as worker,
        httpx.Client(
            base_url=f"http://127.0.0.1:{stack.port}",
            headers=FROM_THE_PROXY | {"Connection": "close"},  # To meet every web process.
            timeout=120,
        ) as api,
    ):
        link = printed(web, stack.log("web"), rf"{SITE}(/sign-in/\S+)\n")
        assert stack.healthy("web")
        api.headers["Cookie"], *attributes = api.post(link).headers["Set-Cookie"].split("; ")
        assert {"Secure", "HttpOnly"} <= set(attributes)

        upload = api.post("/api/v1/uploads", files={"archive": ("c.zip", archive.read_bytes())})
        finished(api, path := f"/api/v1/uploads/{upload.json()['id']}")
        api.post(f"{path}/import").raise_for_status()
        corpus = finished(api, path)["corpus_id"]
        wanted = {"corpus_id": corpus, "recipe_text": SMALL}
        experiment = api.post("/api/v1/experiments", json=wanted).raise_for_status().json()
        finished(api, f"/api/v1/experiments/{experiment['id']}")
        until(lambda: stack.healthy("worker"))
        api.patch("/api/v1/models/1", json={"published": True}).raise_for_status()
        audio = {"audio": min((tmp_path / "corpus/audio").iterdir()).read_bytes()}
        answers = [api.post("/api/v1/classify", files=audio) for _ in range(6)]
        assert [answer.text for answer in answers if answer.is_error] == []
        assert len({answer.json()["label"] for answer in answers}) == 1
        assert answers[0].json()["label"] in LABELS
        assert "corpora 1, models 1" in stack.execute("isogloss", "backup", "lab.zip")
    assert (web.returncode, worker.returncode) == (0, 0)
    assert "Traceback" not in stack.log("web").read_text() + stack.log("worker").read_text()
