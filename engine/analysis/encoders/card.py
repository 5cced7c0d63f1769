"""The GPU as PyTorch sees it. It is taken only if a self-test agrees with the CPU."""

import logging
import sys
import threading
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import torch
from torch.nn import functional

from engine.compute.device import Device
from engine.core.arrays import Array
from engine.core.errors import DeviceError

_TOLERANCES = {torch.float32: 5e-3, torch.float16: 2e-2}
"""Relative errors. Recent cards round the inputs of a float32 convolution to 11 bits."""
_finding = threading.Lock()


@dataclass(frozen=True, eq=False)
class Card:
    name: str
    device: torch.device
    lock: threading.Lock = field(default_factory=threading.Lock)
    """Batches are sized to the free memory, so they run one at a time."""

    def free_bytes(self) -> int:
        """CuPy first gives back what it holds unused, which after EM may be most of the card."""
        if cupy := sys.modules.get("cupy"):
            cupy.get_default_memory_pool().free_all_blocks()
        return torch.cuda.mem_get_info(self.device)[0]

    def release(self) -> None:
        """Give back the memory that PyTorch holds unused, since CuPy shares the card."""
        torch.cuda.empty_cache()

    def upload(self, array: Array) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)

    def download(self, tensor: torch.Tensor) -> Array:
        return tensor.cpu().numpy()


def card_for(device: Device) -> Card | None:
    """The card that networks run on, or None for the CPU. A reason for that is logged once."""
    card, problem = choose_card(device)
    if problem:
        with _finding:
            _warn(problem)
    return card


def choose_card(device: Device) -> tuple[Card | None, str]:
    """Under `cuda`, a problem is an error, unless the user installed a PyTorch without CUDA."""
    if not device.gpu_allowed:
        return None, ""
    with _finding:
        card, problem = _examine(not device.is_cpu)
    if problem and device.gpu_required and torch.version.cuda:
        raise DeviceError(
            f"The device is set to cuda, but {problem} Install a PyTorch that supports this card "
            "and its driver, or set ISOGLOSS_DEVICE=auto to run the encoders on the CPU."
        )
    return card, problem


@cache
def _warn(problem: str) -> None:
    logging.getLogger(__name__).warning("Running the encoders on the CPU, because %s", problem)


@cache
def _examine(host_has_gpu: bool) -> tuple[Card | None, str]:
    """A card that works, or else why the host's cannot be used, as the end of a sentence."""
    try:
        card = _first_card()
        failures = _failed_checks(card) if card else []
    except Exception as error:  # An old card fails with several types, from CUDA and its libraries.
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        return None, f"PyTorch {torch.__version__} cannot run on the GPU ({reason})."
    if card and failures:
        return (
            None,
            f"PyTorch failed its self-test on the GPU ({card.name}): {'; '.join(failures)}.",
        )
    if card or not host_has_gpu:
        return card, ""
    cause = "finds no GPU that it can use" if torch.version.cuda else "was built without CUDA"
    return None, f"PyTorch {torch.__version__} {cause}."


def _first_card() -> Card | None:
    if not torch.cuda.is_available():
        return None
    return Card(torch.cuda.get_device_name(), torch.device("cuda"))


def _failed_checks(card: Card) -> list[str]:
    rng = np.random.default_rng(0)
    shapes = (2, 16, 96), (64, 16, 3), (64, 64)
    arrays = [rng.normal(0, 0.2, shape).astype(np.float32) for shape in shapes]
    expected = _small_network(*map(torch.from_numpy, arrays)).numpy()
    failures = []
    for dtype, tolerance in _TOLERANCES.items():
        with torch.autocast(card.device.type, torch.float16, dtype == torch.float16):
            result = card.download(_small_network(*map(card.upload, arrays)))
        error = np.linalg.norm(result - expected) / np.linalg.norm(expected)
        if not error < tolerance:
            failures.append(
                f"{str(dtype).removeprefix('torch.')} differs from the CPU by {error:.1%}"
            )
    return failures


def _small_network(
    signal: torch.Tensor, filters: torch.Tensor, weights: torch.Tensor
) -> torch.Tensor:
    """Each kind of operation that the encoders use: convolution, norms, products and attention."""
    state = functional.gelu(
        functional.group_norm(functional.conv1d(signal, filters, padding=1), 64)
    )
    state = functional.linear(functional.layer_norm(state.transpose(1, 2), [64]), weights)
    heads = state.reshape(2, 96, 2, 32).transpose(1, 2)
    mask = (torch.arange(96, device=signal.device) < 80).expand(2, 1, 96, 96)
    return functional.scaled_dot_product_attention(heads, heads, heads, mask).float()
