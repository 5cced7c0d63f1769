import ast
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib.metadata import distribution, packages_distributions
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from app.platform.settings import DEMO_CORPUS
from tests.project.processes import ROOT, printed, running

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
PACKAGES = ("app", "engine", "isogloss")


def needed(*extras):
    """The names of all that pip installs for the product with these extras."""
    texts = [text for extra in extras for text in PROJECT["optional-dependencies"][extra]]
    pending, seen = [Requirement(text) for text in PROJECT["dependencies"] + texts], set()
    while pending:
        wanted = pending.pop()
        name = canonicalize_name(wanted.name)
        for extra in {"", *wanted.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                further = map(Requirement, distribution(name).requires or [])
                pending += [
                    r for r in further if not r.marker or r.marker.evaluate({"extra": extra})
                ]
    return {name for name, _ in seen}


def imported():
    for file in (file for package in PACKAGES for file in ROOT.glob(f"{package}/**/*.py")):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_the_product_imports_nothing_that_only_the_tests_install():
    if not find_spec("transformers"):
        pytest.skip("needs the neural extra")
    declared, providers = needed("neural", "postgres", "cluster"), packages_distributions()
    optional = {"cupy", "cupyx", "IPython"}  # IPython is imported only inside a notebook.
    outside = set(imported()) - sys.stdlib_module_names - {*PACKAGES, *optional}
    undeclared = [
        name
        for name in outside
        if not declared.intersection(map(canonicalize_name, providers.get(name, [])))
    ]
    assert undeclared == []


def test_every_dependency_is_pinned_by_name_and_version_alone():
    lines = (ROOT / "constraints.txt").read_text("utf-8").splitlines()
    pins = [re.fullmatch(r"([\w.-]+)([=<]=)[\w.]+", line) for line in lines if line[0] != "#"]
    assert all(pins)
    assert [pin[1] for pin in pins if pin[2] == "<="] == ["pocketsphinx", "torch"]
    direct = chain(PROJECT["dependencies"], *PROJECT["optional-dependencies"].values())
    names = {canonicalize_name(Requirement(text).name) for text in direct}
    assert names - {canonicalize_name(pin[1]) for pin in pins} == set()


@pytest.mark.parametrize(("minor", "supported"), [(9, False), (11, True), (13, True), (14, False)])
def test_make_names_the_supported_pythons_to_any_other(tmp_path, minor, supported):
    (python := tmp_path / "python").write_text(
        f"#!{sys.executable}\nimport sys\nsys.version_info = (3, {minor}, 0)\n"
        "exec(sys.argv[2]) if sys.argv[1] == '-c' else print('made the environment')"
    )
    python.chmod(0o755)
    make = ["make", "--file", ROOT / "Makefile", f"PYTHON={python}", ".venv/bin/pip"]
    done = subprocess.run(make, cwd=tmp_path, capture_output=True, text=True)
    assert ("made the environment" in done.stdout) == supported
    assert (f"Python 3.11 to 3.13, and this is 3.{minor}." in done.stderr) != supported


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built by way of the source archive, as a release is."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", folder, ROOT], check=True
    )
    return next(folder.glob("*.whl"))


def test_the_wheel_carries_its_pages_and_migrations_inside_its_packages(wheel):
    names = set(zipfile.ZipFile(wheel).namelist())
    tops = {name.partition("/")[0] for name in names}
    assert tops == {*PACKAGES, f"isogloss-{PROJECT['version']}.dist-info"}
    assert "isogloss/py.typed" in names
    for folder, package in {"templates": "engine", "static": "engine", "migrations": "app"}.items():
        files = [file for file in (ROOT / folder).rglob("*.*") if file.suffix != ".pyc"]
        assert {f"{package}/{file.relative_to(ROOT).as_posix()}" for file in files} <= names


def install_alone(wheel, folder):
    """A new environment with the wheel, and links to its dependencies but to no extra.

    Its processes cannot delete or replace a file that they have open, as on Windows.
    """
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for installed in map(distribution, needed()):
        for top in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(installed.locate_file(top))
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "--no-deps", "--no-index", "--no-compile", wheel], check=True)
    lend_compiled_loops(site)
    shutil.copyfile(ROOT / "tests/windows.py", site / "windows.py")
    (site / "windows.pth").write_text("import windows; windows.refuse_open_files()")
    return folder / "bin/isogloss"


def lend_compiled_loops(site):
    """Numba takes what other tests compiled in the checkout, if a source has the same date."""
    for cached in ROOT.glob("engine/**/__pycache__/*.nb[ic]"):
        source = cached.parents[1] / f"{cached.name.partition('.')[0]}.py"
        if source.exists():
            shutil.copystat(source, site / source.relative_to(ROOT))
            (target := site / cached.relative_to(ROOT)).parent.mkdir(exist_ok=True)
            shutil.copyfile(cached, target)


def test_the_wheel_runs_the_demo_outside_the_checkout(wheel, tmp_path):
    isogloss, log = install_alone(wheel, tmp_path / "venv"), tmp_path / "log"
    env = os.environ | {"ISOGLOSS_DATA_DIR": str(tmp_path / "data"), "PYTHONPATH": ""}
    subprocess.run([isogloss.with_name("python"), "-I", "-c", "import isogloss"], check=True)
    with running([isogloss, "demo", "--port", "0"], log, cwd=tmp_path, env=env) as demo:
        sign_in = printed(demo, log, r"(http\S+/sign-in/\S+)\n")
        site = sign_in.partition("/sign-in")[0]
        with httpx.Client(base_url=site, timeout=120, follow_redirects=True) as browser:
            consent = browser.get(printed(demo, log, r"(http\S+/listen/\S+)\n"))
            assert "synthetic" in consent.text.lower()
            home = browser.post(sign_in).raise_for_status()
            files = re.findall(r'"(/static/[^"]+)"', consent.text + home.text)
            assert files
            for path in [*files, "/docs", "/experiments/1", "/studies/1/comparison"]:
                browser.get(path).raise_for_status()
            token = subprocess.check_output([isogloss, "token", "create", "x"], env=env, text=True)
            audio = min((DEMO_CORPUS.parent / "audio").iterdir()).read_bytes()
            answer = browser.post(
                "/api/v1/classify",
                files={"audio": audio},
                headers={"Authorization": f"Bearer {token.strip()}"},
            )
    assert sum(answer.json()["probabilities"].values()) == pytest.approx(1, abs=1e-3)
    assert (demo.returncode, "Traceback" in log.read_text()) == (0, False)
