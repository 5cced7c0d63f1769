import io

import numpy as np
import pytest
import soundfile

from app.studies.listeners.judgements import judgements, summarise_listeners


def by_ear(listener):
    """Finds the noise that differs between the ears, from the sound alone."""

    def choose(trial):
        sound, rate = soundfile.read(io.BytesIO(listener.sound(trial).content))
        return {"answer": 1 + int(np.abs(sound[:, 0] - sound[:, 1]).argmax() / rate // 1.5)}

    return choose


def all_but_one(truth):
    def choose(trial):
        right = truth(trial)["answer"]
        return {"answer": right % 3 + 1 if "4 of 6" in trial["heading"] else right}

    return choose


def test_five_of_six_fails_and_a_second_attempt_with_new_noises_can_pass(
    db, open_with, arrive, truth
):
    study = open_with(quality={"headphones": "require"})
    listener = arrive(study).consent().answer_block()
    assert len(listener.trials) == 1 + 6
    assert listener.post("start").heading == "Headphone check: an example"
    listener.answer_block(all_but_one(truth))
    assert (len(listener.trials), "second and last try" in listener.page.text) == (6, True)
    assert listener.answer_block(by_ear(listener)).heading == "What to do"
    assert summarise_listeners(db, study)[0].listener.headphones == "passed"


@pytest.mark.parametrize(
    ("setting", "page"), [("flag", "What to do"), ("require", "You cannot go on with this study")]
)
def test_failing_twice_flags_or_screens_out(db, open_with, arrive, truth, setting, page):
    study = open_with(quality={"headphones": setting}, recruitment={"screened_out_code": "NOPE"})
    listener = arrive(study).consent().answer_block().finish(all_but_one(truth))
    assert (listener.heading, "NOPE" in listener.page.text) == (page, setting == "require")
    unfinished = ("did not finish",) if setting == "flag" else ()
    assert summarise_listeners(db, study)[0].exclusions == (
        "failed the headphone test",
        *unfinished,
    )


def test_no_sound_at_the_volume_check_ends_the_study(open_with, arrive):
    listener = arrive(open_with()).consent().answer_block(lambda trial: {"unheard": True})
    assert listener.post("start").heading == "You cannot go on with this study"


def test_rules_flag_with_a_reason_and_neither_delete_nor_withhold_the_code(
    db, open_with, arrive, truth
):
    study = open_with(
        clips={"all_clips": "everyone"},
        quality={"attention_checks": 2},
        recruitment={"complete_code": "PAYME"},
    )
    beeps = {"attention": {"answer": 6}}
    habits = {
        (): truth,
        ("missed 2 of 2 attention checks",): lambda t: beeps.get(t["form"]) or truth(t),
        ("median response under 1 s",): lambda t: truth(t) | {"seconds": 0.4},
        ("gave one answer to every clip",): lambda t: {} if t["form"] == "clip" else truth(t),
        ("could not hear 4 of 12 clips",): lambda t: (
            truth(t) | {"unheard": "Clip 1" in t["heading"]}
        ),
    }
    for habit in habits.values():
        assert arrive(study).begin().finish(habit).text_of("code") == "PAYME"
    assert [one.exclusions for one in summarise_listeners(db, study)] == list(habits)
    assert len(judgements(db, study)) == 5 * 12 - 4
