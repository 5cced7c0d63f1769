"""The database's work for a listener's entry, from the link to the first clip."""

import pytest
from sqlalchemy import event, insert

from app.corpora.importing import import_corpus
from app.listening.assignment import assign_clips
from app.platform.settings import Settings
from app.server.application import create_app
from app.studies.listeners.orm import Listener, ProlificSubmission
from tests.app.studies.scripted import ScriptedListener, opened, quick_design

QUESTIONNAIRE = [{"key": "age", "kind": "number", "text": "Age"}]
CONDITIONS = {"clear": {}, "noise": {"snr_db": [0, 6]}}


def add_listeners(database, study, numbers):
    with database.engine.begin() as connection:
        for number in numbers:
            new = insert(Listener).values(study_id=study.id, key_digest=str(number))
            listener_id = connection.scalar(new.returning(Listener.id))
            ids = dict.fromkeys(("prolific_pid", "prolific_study_id", "session_id"), str(number))
            owners = {"study_id": study.id, "listener_id": listener_id}
            connection.execute(insert(ProlificSubmission), ids | owners)
            assign_clips(connection, study.id, listener_id, wants_all=False)


@pytest.mark.parametrize(
    "changes",
    [{}, {"conditions": CONDITIONS, "clips": {"per_listener": 6}, "practice": {"per_label": 1}}],
)
def test_an_entry_takes_a_fixed_number_of_statements(database, open_with, arrive, changes):
    study, statements = open_with(questionnaire=QUESTIONNAIRE, **changes), []
    add_listeners(database, study, range(5))
    listener = arrive(study)
    event.listen(database.engine, "before_cursor_execute", lambda *x: statements.append(x[2]))
    assert listener.begin().trials
    assert len(statements) == 26


@pytest.mark.parametrize("query", ["", "?PROLIFIC_PID=p{0}&STUDY_ID=s&SESSION_ID=s{0}"])
def test_earlier_listeners_add_no_work_to_an_entry(tmp_path, pools, small_corpus, query):
    """SQLite reports each step of its virtual machine, so reading their rows would show."""
    app = create_app(settings := Settings(data_dir=tmp_path, database_url=""))
    database, steps = app.state.database, []
    with database.session() as db:
        corpus = import_corpus(db, settings, small_corpus, "Three accents")
        study = opened(db, settings, corpus, quick_design(practice={"per_label": 1}))

    @event.listens_for(database.engine, "checkout")
    def count_steps(connection, *_):
        connection.set_progress_handler(lambda: steps.append(1), 1)

    def steps_to_enter(number):
        steps.clear()
        assert ScriptedListener(app, study, query.format(number)).begin().trials
        return len(steps)

    add_listeners(database, study, range(2))
    early = max(map(steps_to_enter, (1, 2, 3)))  # Those who practise have more trials.
    add_listeners(database, study, range(2, 62))
    assert 0 < max(map(steps_to_enter, (4, 5))) <= early


def test_a_limit_on_places_does_not_make_answers_wait_for_the_study(database, open_with, arrive):
    listener, statements = arrive(open_with(recruitment={"places": 5})).begin(), []
    event.listen(database.engine, "before_cursor_execute", lambda *x: statements.append(x[2]))
    assert listener.send(listener.trials[0]).json()["saved"]
    assert len(statements) == 5
    assert not any(statement.startswith("UPDATE studies") for statement in statements)
