"""Each install that the manual offers is resolved against the package index, from wheels alone.

uv reads only the packages' metadata, and can do so for another system and another Python.
"""

import os
import re
import subprocess
import sys
from itertools import product

import pytest
import yaml
from packaging.version import Version
from uv import find_uv_bin

from tests.project.processes import ROOT

PYTHONS = ["3.11", "3.12", "3.13"]
LINUX, LINUX_ARM, MAC = "x86_64-manylinux_2_28", "aarch64-manylinux_2_28", "aarch64-apple-darwin"
CPU_EXTRAS = ["neural", "postgres", "cluster"]
CUDA_LIBRARIES = {"cublas", "cuda-nvrtc", "cuda-runtime", "cufft", "cusolver"}


@pytest.fixture(scope="module")
def resolve(tmp_path_factory):
    """Gives the version of each package that an install would take."""
    command = [find_uv_bin(), "pip", "compile", "--python", sys.executable, "--quiet"]
    command += ["--only-binary", ":all:", "--no-header", "--no-annotate"]
    env = os.environ | {
        "MACOSX_DEPLOYMENT_TARGET": "14.0",
        "UV_CACHE_DIR": str(tmp_path_factory.mktemp("uv")),
        "UV_HTTP_TIMEOUT": "120",
    }
    options = {"cwd": ROOT, "env": env, "text": True, "capture_output": True}
    if subprocess.run([*command, "-"], input="packaging", **options).returncode:
        pytest.skip("needs the package index")
    env["UV_HTTP_RETRIES"] = "6"

    def resolve(extras, system=LINUX, python="3.11", *, constrained=True):
        wanted = ["pyproject.toml", "--python-platform", system, "--python-version", python]
        wanted += [f"--extra={extra}" for extra in extras]
        if constrained:
            wanted += ["--constraint", "constraints.txt"]
        done = subprocess.run([*command, *wanted], **options)
        if done.returncode:
            raise LookupError(done.stderr)
        return {name: Version(number) for name, number in re.findall(r"(\S+)==(\S+)", done.stdout)}

    return resolve


@pytest.mark.parametrize(("system", "python"), list(product([LINUX, MAC], PYTHONS)))
def test_the_product_and_its_tests_need_no_compiler(resolve, system, python):
    assert {"pocketsphinx", "torch", "pytest"} <= set(
        resolve([*CPU_EXTRAS, "test"], system, python)
    )


@pytest.mark.parametrize("python", ["3.11", "3.13"])  # pocketsphinx has no wheel there for 3.12.
def test_the_product_needs_no_compiler_on_arm_linux(resolve, python):
    assert {"pocketsphinx", "torch"} <= set(resolve(CPU_EXTRAS, LINUX_ARM, python))


def assert_one_whole_cuda(versions, cuda):
    """CuPy has its libraries, and neither it nor PyTorch has brought another CUDA's."""
    assert versions[f"cupy-cuda{cuda}x"].major >= 14
    assert versions["cuda-toolkit"].major == cuda
    suffix = {12: "-cu12", 13: ""}[cuda]
    libraries = {n for n in versions if re.sub(r"^nvidia-|-cu\d+$", "", n) in CUDA_LIBRARIES}
    assert libraries == {f"nvidia-{library}{suffix}" for library in CUDA_LIBRARIES}


@pytest.mark.parametrize("cuda", [12, 13])
@pytest.mark.parametrize(
    ("others", "python", "constrained"),
    [
        ([], "3.11", True),
        (["neural"], "3.12", False),
        (CPU_EXTRAS, "3.13", True),
    ],
    ids=["alone", "unconstrained", "with all"],
)
def test_a_cuda_extra_goes_with_the_others(resolve, cuda, others, python, constrained):
    versions = resolve([f"cuda{cuda}", *others], python=python, constrained=constrained)
    assert_one_whole_cuda(versions, cuda)
    assert ("torch" in versions) == ("neural" in others)


def test_both_cuda_extras_at_once_are_refused(resolve):
    with pytest.raises(LookupError, match="No solution"):
        resolve(["cuda12", "cuda13"], constrained=False)


def test_the_gpu_workers_image_has_cupy_and_the_encoder_for_cuda_12(resolve):
    always = re.search(r"/source\[([\w,]+)", (ROOT / "Dockerfile").read_text("utf-8"))[1]
    compose = yaml.safe_load((ROOT / "docker-compose.yml").read_text("utf-8"))
    added = compose["services"]["gpu-worker"]["build"]["args"]["EXTRAS"].partition("$")[0]
    versions = resolve(f"{always},{added}".split(","))
    assert_one_whole_cuda(versions, 12)
    assert {"torch", "transformers", "psycopg", "nvidia-cudnn-cu12"} <= set(versions)
