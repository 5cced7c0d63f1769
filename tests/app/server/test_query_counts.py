"""A list takes the same number of queries however long it is."""

import numpy as np
from sqlalchemy import event

from app.comparison.orm import StoredComparison
from app.experiments.orm import Experiment, StoredModel
from app.platform.database import now
from benchmarks.interval_coverage import Setting, simulate
from engine.scoring.performance import HEADLINE_MEASURES
from tests.app.comparison.scripted import store_study

PAGES = "/ /corpora /experiments /experiments/new /models /classify /studies /comparisons"
PAGES += " /studies/new"
RESOURCES = "/corpora /experiments /models /studies /comparisons"


def add_one_of_everything(db):
    study = store_study(db, simulate(Setting(2, 4, 2, 4), np.random.default_rng(0)))
    experiment = db.query(Experiment).filter_by(corpus_id=study.corpus_id).one()
    experiment.headline = {"best": "x", "models": 1, "intervals": dict.fromkeys(HEADLINE_MEASURES)}
    experiment.headline |= dict.fromkeys(HEADLINE_MEASURES, 0.5)
    about = {"name": "A", "file": "none", "labels": study.labels, "best": "x", "synthetic": True}
    db.add(StoredModel(experiment_id=experiment.id, published_at=now(), **about))
    db.add(StoredComparison(name="A", folder="none"))
    db.commit()


def test_no_list_makes_a_query_for_each_row(client, api, database, db):
    queries = []
    event.listen(database.engine, "before_cursor_execute", lambda *call: queries.append(call[2]))
    requests = dict.fromkeys(PAGES.split(), client)
    requests |= {f"/api/v1{path}": api for path in RESOURCES.split()}

    def count(path):
        queries.clear()
        requests[path].get(path).raise_for_status()
        return sum(query.startswith("SELECT") for query in queries)

    add_one_of_everything(db)
    with_one = {path: count(path) for path in requests}
    for _ in range(3):
        add_one_of_everything(db)
    assert {path: count(path) for path in requests} == with_one
