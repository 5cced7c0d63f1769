"""Studies for tests, and scripted listeners who take them over HTTP."""

import html
import json
import re

from fastapi.testclient import TestClient

from app.studies import service
from app.studies.design.files import build_design
from app.workflows import scoring

QUICK = {
    "template": "accent",
    "questionnaire": [],
    "clip_questions": [],
    "clips": {"seconds": 1, "per_listener": 3, "common": 1, "per_label": 4},
    "quality": {"attention_checks": 0},
}
ABOUT = {"gender": "Female", "age": "34", "lived_in": ["Scottish"], "familiar": ["Scottish", "US"]}


def quick_design(**changes):
    """Three clips of a second each, with only a label and a confidence to give."""
    merged = {k: QUICK[k] | v for k, v in changes.items() if isinstance(QUICK.get(k), dict)}
    return build_design(QUICK | changes | merged)


def opened(db, settings, corpus, design=None, experiment=None):
    study = service.create(db, settings, corpus, design or quick_design(), experiment)
    scoring.open_study(db, settings, study)
    return study


class ScriptedListener:
    """Does what the listener's page does, without a browser."""

    def __init__(self, app, study, query=""):
        self.client = TestClient(app)
        self.home, self.query, self.labels = study.path, query, study.labels
        self.page = self.client.get(self.home + query)

    @property
    def heading(self):
        return html.unescape(re.search(r"<h1[^>]*>(.*?)</h1>", self.page.text, re.S)[1])

    @property
    def trials(self):
        found = re.search(r"data-trials='(.*?)'>", self.page.text)
        return json.loads(found[1]) if found else []

    def text_of(self, element):
        return html.unescape(re.search(rf'id="{element}"[^>]*>(.*?)<', self.page.text)[1])

    def load(self, step=""):
        self.page = self.client.get(self.home + step)
        return self

    def post(self, action, **form):
        self.page = self.client.post(f"{self.home}/{action}", data=form)
        return self

    def consent(self):
        return self.post(f"consent{self.query}", agree="yes")

    def sound(self, trial, **options):
        return self.client.get(f"{self.home}/sounds/{trial['token']}", **options)

    def send(self, trial, *, unheard=False, seconds=4.0, **replies):
        usual = {"clip": {"answer": self.labels[0], "confidence": 3}, "volume": {}}
        replies = usual.get(trial["form"], {"answer": 1}) | replies
        body = {
            "replies": {k: v if isinstance(v, list) else [str(v)] for k, v in replies.items()},
            "unheard": unheard,
            "plays": 1,
            "heard_seconds": 1,
            "response_seconds": seconds,
        }
        return self.client.post(f"{self.home}/answers/{trial['token']}", json=body)

    def answer_block(self, choose=lambda trial: {}):
        """`choose` gives, for a trial, whatever should differ from the usual answer."""
        for trial in self.trials:
            reply = self.send(trial, **choose(trial))
            assert reply.status_code == 200, reply.text
        return self.load()

    def begin(self, about=ABOUT, **start):
        """Up to the first clip."""
        self.consent()
        if self.heading == "About you":
            self.post("about", **about)
        return self.answer_block().post("start", **start)

    def finish(self, choose=lambda trial: {}):
        while self.trials:
            self.answer_block(choose)
        return self
