import os
import re
import socket
import subprocess
import sys
from contextlib import suppress

import httpx
import psutil
import pytest
from playwright.sync_api import expect
from sqlalchemy import func, select
from sqlalchemy.exc import OperationalError
from typer.testing import CliRunner

from app.accounts import keys
from app.cli import main
from app.corpora.orm import StoredCorpus
from app.experiments.orm import Experiment
from app.platform.jobs import heartbeat
from app.server import startup
from app.studies.listeners.orm import Answer
from app.studies.orm import Study
from benchmarks.revisions import CHECKOUT
from tests.app.listening.pages import heading, play, press
from tests.app.processes import environment, started, until
from tests.app.small_corpus import DEMO


@pytest.fixture
def isogloss(settings):
    return lambda *arguments: CliRunner().invoke(main, arguments, env=environment(settings))


def links(process):
    until(lambda: "sign-in link" in process.said(), process)
    return re.findall(r"link.*?: +(http\S+)", process.said())


def test_the_demo_goes_from_consent_to_the_comparison(
    settings, db, isogloss, small_manifest, experiment, new_page, monkeypatch
):
    """As after a run that was stopped once it had trained. The wheel's test starts from nothing."""
    experiment.name = f"Demo on {experiment.corpus.name}"
    db.commit()
    command = ("demo", "--corpus", str(small_manifest), "--port", "0")
    with started(settings, *command) as demo:
        listening, signing_in = links(demo)
        assert "synthetic" in demo.said()
        researcher = new_page()
        researcher.goto(signing_in)
        press(researcher, "Sign in")
        researcher.get_by_role("link", name="Comparison", exact=True).click()
        expect(researcher.locator("main")).to_contain_text("Nobody has listened yet")
        expect(researcher.locator("#link")).to_contain_text(listening)

        listener = new_page()
        listener.goto(listening)
        press(listener, "I agree to take part")
        listener.get_by_label("Female").check()
        listener.get_by_label("How old are you").fill("34")
        press(listener, "Continue")
        play(listener)
        press(listener, "I can hear it comfortably")
        press(listener, "Start")
        count = db.scalar(select(Study.set_size))
        for done in range(count):
            heading(listener, f"Clip {done + 1} of {count}")
            assert db.scalar(select(func.count(Answer.confidence))) == done
            play(listener)
            listener.get_by_label("Scottish", exact=True).check()
            listener.get_by_label("5, Certain").check()
            press(listener, "Save and continue")
        listener.locator("#your-score").wait_for()

        researcher.reload()
        shares = researcher.locator("#matrix-listeners td.cell").all_inner_texts()
        assert [share.strip() for share in shares] == ["0", "100", "0"] * 3
        ours, machine = (
            researcher.locator(f"#matrix-{side} td.cell + td.margin").all_inner_texts()
            for side in ("listeners", "machine")
        )
        assert ours == machine and sum(map(int, ours)) == count

        token = isogloss("token", "create", "script").stdout.strip()
        address = signing_in.partition("/sign-in")[0] + "/api/v1/classify"
        files = {"audio": (DEMO / "audio" / "synthetic-m7-us.opus").read_bytes()}
        assert httpx.post(address, files=files, timeout=300).status_code == 401
        headers = {"Authorization": f"Bearer {token}"}
        assert (
            httpx.post(address, files=files, headers=headers, timeout=300).json()["label"] == "US"
        )
        helpers = psutil.Process(demo.pid).children(recursive=True)
    assert demo.returncode == 0 and "Traceback" not in demo.said()
    until(lambda: not any(map(alive, helpers)))

    monkeypatch.setattr(startup, "serve", lambda *arguments: None)
    assert listening.rpartition("/")[2] in isogloss(*command).stdout
    tables = StoredCorpus, Experiment, Study
    assert [db.scalar(select(func.count(table.id))) for table in tables] == [1, 2, 1]


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def niceness(process):
    """None once the process has ended, which it may do at any moment."""
    with suppress(psutil.NoSuchProcess):
        return process.nice() if alive(process) else None


def test_several_web_processes_serve_behind_a_proxy_and_replace_a_dead_worker(settings):
    def worker():
        nice = min(psutil.Process().nice() + 10, 19)
        children = psutil.Process(server.pid).children()
        return [child for child in children if niceness(child) == nice]

    with started(settings, "serve", "--port", "0", "--workers", "2") as server:
        (link,) = links(server)
        site, secret = link.split("/sign-in/")
        proxied = {
            "Host": "lab.test",
            "X-Forwarded-Proto": "https",
            "X-Forwarded-For": "203.0.113.9",
        }
        reply = httpx.post(link, headers=proxied | {"Origin": "https://lab.test"}, timeout=300)
        assert "Secure" in reply.headers["set-cookie"]
        proxied["Cookie"] = reply.headers["set-cookie"].partition(";")[0]
        for number in range(6):
            form = {"colleague": str(number)}
            added = httpx.post(
                f"{site}/account/colleagues", data=form, headers=proxied, timeout=300
            )
            assert "https://lab.test/sign-in/" in added.text

        (first,) = until(worker, server)
        first.kill()
        until(lambda: worker() not in ([], [first]), server)
    assert server.returncode == 0
    assert "POST /sign-in/{secret} 303" in server.said()
    assert server.said().count(secret) == 1 and "203.0.113.9" not in server.said()


@pytest.mark.parametrize("command", ["demo", "serve"])
def test_a_busy_port_is_explained_before_any_work(isogloss, settings, command):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        result = isogloss(command, "--port", str(busy.getsockname()[1]))
    assert result.exit_code == 1 and "in use" in result.stderr and "--port" in result.stderr
    assert not settings.data_dir.exists()


def test_a_bad_corpus_is_explained_and_not_imported(isogloss, db, tmp_path):
    (tmp_path / "m.csv").write_text("path,speaker,label\ngone.wav,a,x\nm.csv,b,y\n")
    result = isogloss("demo", "--port", "0", "--corpus", str(tmp_path / "m.csv"))
    assert result.exit_code == 1 and "row 2: gone.wav" in result.stderr and "row 3" in result.stderr
    assert not db.scalar(select(StoredCorpus))


def test_a_new_link_can_be_had_from_the_terminal(isogloss, db):
    site, secret = isogloss("account", "link", "--port", "81").stdout.strip().split("/sign-in/")
    assert (
        site == "http://127.0.0.1:81"
        and keys.researcher_for(db, secret, "link").name == "researcher"
    )
    assert "Researchers: researcher" in isogloss("account", "link", "nobody").stderr


def test_a_failing_database_is_a_message_and_not_a_traceback(isogloss, monkeypatch):
    def fail(*arguments):
        raise OperationalError("INSERT", {}, Exception("database or disk is full"))

    monkeypatch.setattr(keys, "create_token", fail)
    assert isogloss("token", "create", "x").stderr == "Error: The database's disk is full.\n"


def test_a_worker_is_healthy_only_while_its_heart_beats(isogloss, db, settings):
    assert "No worker" in isogloss("worker", "--check").stderr
    heartbeat.beat(settings)
    assert isogloss("worker", "--check").exit_code == 0
    os.utime(heartbeat.heartbeat_file(settings), (0, 0))
    assert isogloss("worker", "--check").exit_code == 1


def test_a_letter_that_the_terminal_lacks_is_escaped(tmp_path):
    (tmp_path / "m.csv").write_text("path,speaker,label\na.wav,b,Łódź\n", "utf-8")
    result = CliRunner(charset="cp1252").invoke(main, ["corpus", "check", str(tmp_path / "m.csv")])
    assert "the only label is '\\u0141ód\\u017a'" in result.stdout


def test_help_loads_nothing_heavy():
    script = "import sys, app.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "sqlalchemy", "fastapi", "pydantic", "jinja2"} & set(loaded)


def test_a_command_skips_the_last_collection_but_closes_its_database(tmp_path):
    script = (
        "import atexit, gc; atexit.register(lambda: print(gc.get_freeze_count()))\n"
        "from app.cli import main; main(['token', 'create', 'mine'])"
    )
    environment = CHECKOUT.environment(tmp_path)
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment)
    assert int(printed.split()[-1]) > 0
    assert [path.name for path in tmp_path.glob("isogloss.db*")] == ["isogloss.db"]
