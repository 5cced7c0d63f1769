"""A condition is written alike in a recipe and in a study."""

import pytest

from app.studies.design.files import parse_design
from engine.conditions.condition import Condition
from engine.core.errors import IsoglossError
from engine.training.recipe import parse_recipe

TABLES = """
[conditions.clear]
[conditions.melody]
high_hz = 400
[conditions.monotone]
pitch = "flat"
[conditions.noise]
snr_db = [6, -6, 0]
noise = "Babble"
[conditions.phone]
telephone = true
low_hz = 300
"""


def in_recipe(tables):
    return list(parse_recipe(tables, "own").conditions)


def in_study(tables):
    return parse_design(f'template = "accent"\n{tables}'.encode(), "study.toml").levels


@pytest.mark.parametrize("read", [in_recipe, in_study])
def test_a_list_makes_a_series_and_no_sweep(read):
    conditions = read(TABLES)
    assert [(c.name, c.series, c.level) for c in conditions] == [
        ("clear", "", None),
        ("melody", "", None),
        ("monotone", "", None),
        *((f"noise_{ratio}", "noise", ratio) for ratio in (-6, 0, 6)),
        ("phone", "", None),
    ]
    assert conditions[0].is_clear and conditions[3] == Condition(snr_db=-6, noise="babble")
    assert conditions[-1] == Condition(low_hz=300, high_hz=3400)
    assert not parse_recipe(TABLES, "own").sweep


@pytest.mark.parametrize(
    "typed", ["-6, 0, 1.5", "−6;0;1,5", "[-6 0 1.5]", "-6,0,1.5", " 0,  1,5, -6,"]
)
def test_a_series_is_read_as_people_type_it(typed):
    assert [c.snr_db for c in in_study(f'[conditions.n]\nsnr_db = "{typed}"')] == [-6, 0, 1.5]


@pytest.mark.parametrize("read", [in_recipe, in_study])
@pytest.mark.parametrize(
    ("tables", "said"),
    [
        ("[conditions.a]\nhigh_hz = 100", "from 200 to 24000, not 100"),
        ("[conditions.a]\nhigh_hz = nan", "from 200 to 24000"),
        ("[conditions.a]\nhigh_hz = true", "Give a number"),
        ("[conditions.a]\nhigh_hz = []", "from 1 to 24 values"),
        ('[conditions.a]\nsnr_db = "0,6"', "Write 0.6 for one value, or 0, 6 for two"),
        ("[conditions.a]\nvocoder_bands = 2.5", "whole number"),
        ("[conditions.a]\nsnr = 3", "(?i)did you mean snr_db"),
        ('[conditions.a]\npitch = "high"', "'natural' or 'flat'"),
        ('[conditions.a]\nnoise = "white"', "needs a signal-to-noise ratio"),
        ("[conditions.a]\ntelephone = true\nhigh_hz = 300", "at least 430"),
        ("[conditions.a]\nsnr_db = [0, 6]\nseconds = [1, 2]", "varies one setting"),
        ("[conditions.a]\n[conditions.b]", "a and b are both unaltered"),
        ("[conditions.a]\n[conditions.A]\nreverse = true", "Two conditions are called A"),
        ('[conditions."../a"]', "cannot be called"),
        ("[conditions.practice]", "cannot be called"),
        (f"[conditions.a]\n[conditions.b]\nsnr_db = {list(range(24))}", "25 conditions"),
    ],
)
def test_a_bad_condition_is_refused_with_its_cause(read, tables, said):
    with pytest.raises(IsoglossError, match=said):
        read(tables)
