"""The editor's steps, and which settings each shows at once or folds away."""

from typing import NamedTuple


class Step(NamedTuple):
    name: str
    title: str
    usual: tuple[str, ...]
    """Dotted names of settings, or the name of a list that the template draws itself."""
    rare: tuple[str, ...]


def _under(section: str, names: str) -> tuple[str, ...]:
    return tuple(f"{section}.{name}" for name in names.split())


STEPS = (
    Step(
        "task",
        "Task",
        ("task", "prompt", *_under("rating", "points min_name max_name reference"), "names"),
        ("show_results",),
    ),
    Step(
        "text",
        "Text",
        ("language", "title", "contact", "consent", "instructions"),
        ("debrief", "wording"),
    ),
    Step(
        "clips",
        "Clips",
        _under("clips", "per_listener seconds from_words to_words rows"),
        (
            *_under("clips", "follow_experiment dropped whole_recordings all_clips common"),
            *_under("clips", "per_label low_hz high_hz max_plays hear_to_end"),
            "seed",
        ),
    ),
    Step(
        "conditions",
        "Conditions",
        ("conditions", "presentation.conditions"),
        _under("presentation", "order repeat_speakers"),
    ),
    Step("questions", "Questions", ("questionnaire", "clip_questions"), ()),
    Step(
        "listeners",
        "Listeners",
        (
            *_under("recruitment", "by places"),
            *_under("practice", "per_label"),
            *_under("quality", "headphones attention_checks"),
        ),
        (
            "practice.given_to",
            *_under("quality", "max_attention_misses min_median_seconds max_unheard_share"),
            *_under("quality", "flag_one_answer flag_unfinished"),
            *_under("recruitment", "reservation_minutes complete_code screened_out_code"),
            *_under("recruitment", "no_consent_code withdrawn_code"),
        ),
    ),
)
