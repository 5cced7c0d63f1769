"""The test files that `make test` leaves out, so that a newcomer waits only a few minutes.

A whole run starts with them, in this order, so that no core waits long at the end.
"""

SLOW_FILES = [
    "engine/experiments/test_real_speech.py",
    "engine/systems/test_phonetic_systems.py",
    "engine/compute/test_benchmark.py",
    "app/cli/test_commands.py",
    "app/workflows/test_whole_erasure.py",
    "app/server/test_whole_job.py",
    "app/comparison/test_conditions.py",
    "app/server/test_conditions_in_a_browser.py",
    "app/studies/test_pages.py",
    "app/server/test_api_schema.py",
    "app/listening/test_accessibility.py",
    "app/listening/test_crowd.py",
    "engine/experiments/test_shuffled_labels.py",
    "project/test_compose.py",
    "project/test_package.py",
    "project/test_resolution.py",
    "engine/training/test_scale.py",
    "app/workflows/test_backup.py",
    "formats/test_formats.py",
    "app/comparison/test_scoring.py",
    "engine/experiments/test_experiment.py",
    "engine/experiments/test_conditions.py",
    "app/workflows/test_erasure.py",
    "project/test_examples.py",
    "engine/training/test_feasibility.py",
    "app/workflows/test_ledger.py",
    "engine/systems/test_acoustic_settings.py",
    "app/platform/test_failures.py",
    "app/studies/test_life.py",
    "app/experiments/test_imports.py",
    "isogloss/test_process.py",
]


def place_among_slow(item):
    """The place of a test's file in SLOW_FILES. Any other file comes after them all."""
    name = item.nodeid.partition("::")[0].removeprefix("tests/")
    return SLOW_FILES.index(name) if name in SLOW_FILES else len(SLOW_FILES)


def is_slow(item):
    return place_among_slow(item) < len(SLOW_FILES)
