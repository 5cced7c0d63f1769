"""Nothing that a user can type or set is missing from the manual."""

import re
import tomllib
from dataclasses import fields

import pytest

from app.platform.settings import Settings
from app.studies.design.files import parse_design
from app.studies.design.schema import Design
from engine.conditions.settings import ConditionSettings
from engine.corpus.manifest import read_manifest
from engine.corpus.sources.columns import NAMES
from engine.systems.registry import SYSTEMS
from engine.training.recipe import BUILT_IN, SECTIONS, parse_recipe
from tests.project.manual import COMMANDS, PAGES, blocks
from tests.project.processes import ROOT


def assert_documented(names, pages=None):
    """Each name must be in a code span or block of these pages."""
    texts = PAGES.values() if pages is None else pages
    code = " ".join(span for text in texts for span in re.findall(r"```.*?```|`.*?`", text, re.S))
    absent = sorted(set(names) - set(re.findall(r"[\w-]+", code)))
    assert not absent, f"not in the manual: {', '.join(absent)}"


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_is_documented_with_all_its_options(name):
    pages = [text for text in PAGES.values() if re.search(rf"(isogloss |`){name}\b", text)]
    assert pages, f"no page names {name}"
    options = [p.opts[0] for p in COMMANDS[name].params if p.opts[0].startswith("--")]
    assert_documented(options, pages)


def test_the_environment_variables_are_exactly_those_documented():
    named = set(re.findall(r"ISOGLOSS_[A-Z][A-Z_]*", " ".join(PAGES.values())))
    assert named == {f"ISOGLOSS_{name.upper()}" for name in Settings.model_fields}


def test_every_recipe_setting_is_documented():
    tables = [*SECTIONS.values(), *SYSTEMS.values()]
    settings = [setting.name for table in tables for setting in fields(table)]
    systems = [name for name in SYSTEMS if not name[-1].isdigit()]  # Orders go as `prlm-N`.
    assert_documented([*ConditionSettings.model_fields, *BUILT_IN, *SECTIONS, *settings, *systems])


def test_every_setting_of_a_study_is_documented():
    schema = Design.model_json_schema()
    tables = [schema, *schema["$defs"].values()]
    assert_documented(name for table in tables for name in table.get("properties", {}))


def test_every_manifest_column_and_extra_is_documented():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert_documented([*NAMES, *set(project["optional-dependencies"]) - {"test"}])


def test_every_recipe_and_study_file_shown_is_valid():
    for page, block in blocks("toml"):
        if set(tomllib.loads(block)) <= {"template", *Design.model_fields}:
            assert parse_design(block.encode(), page).title
        else:
            assert parse_recipe(block, page).systems


def test_every_manifest_shown_is_valid(tmp_path):
    for page, block in blocks("csv"):
        if block.startswith("path,"):
            (tmp_path / "shown.csv").write_text(block, encoding="utf-8")
            entries = read_manifest(tmp_path / "shown.csv").entries
            assert [entry.faults for entry in entries if entry.faults] == [], page


def anchors(text):
    headings = re.findall(r"^#+ (.*)", text, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_within_the_manual_lead_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", PAGES[page]):
        file, _, anchor = link.partition("#")
        target = (ROOT / page).parent / file if file else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors(target.read_text("utf-8"))):
            broken.append(link)
    assert not broken, broken


def test_the_readme_leads_to_every_page():
    assert [page for page in PAGES if f"({page}" not in PAGES["README.md"]] == ["README.md"]


@pytest.mark.parametrize("page", PAGES)
def test_the_source_files_that_a_page_names_exist(page):
    named = re.findall(r"`((?:app|engine|static|tests|benchmarks)/[\w/.-]*)`", PAGES[page])
    assert [path for path in named if not (ROOT / path).exists()] == []
