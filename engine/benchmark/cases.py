"""The benchmark's cases by name, and running them."""

import traceback
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from engine.benchmark import compensation, front_ends, mixtures, recordings
from engine.benchmark.timing import Timing
from engine.benchmark.workload import Workload
from engine.compute.device import Device
from engine.core.errors import IsoglossError
from engine.core.progress import Progress, no_progress
from engine.frontend.settings import FrontEnd

_ANALYSES = {
    "frontend": FrontEnd(),
    "frontend-fir": FrontEnd(analysis="fir"),
    "frontend-iir": FrontEnd(analysis="iir"),
    "frontend-lp": FrontEnd(analysis="lp", low_hz=0, high_hz=4000),
}
CASES: dict[str, Callable[[Workload], Timing]] = {
    "em": partial(mixtures.em, count=50_000),
    "em-million": partial(mixtures.em, count=1_000_000),
    "score": partial(mixtures.score, components=4096),
    **{f"score-{2**n}": partial(mixtures.score, components=2**n) for n in range(5, 12)},
    **{
        name + suffix: partial(front_ends.front_end, settings=settings, seconds=seconds)
        for suffix, seconds in [("", 1800), ("-30s", 30)]
        for name, settings in _ANALYSES.items()
    },
    "features": front_ends.features,
    "recordings": partial(recordings.recordings, count=1000),
    "isc": partial(compensation.isc, count=180_000),
    "isc-30s": partial(compensation.isc, count=3000),
}


def chosen(device: Device, names: Sequence[str]) -> Sequence[str]:
    """With no names, every case but, on a CPU, `em-million`."""
    if unknown := [name for name in names if name not in CASES]:
        known = f"{', '.join(CASES)} and, for `isogloss bench`, recogniser"
        raise IsoglossError(f"There is no case {unknown[0]!r}. The cases are {known}.")
    return names or [name for name in CASES if name != "em-million" or not device.is_cpu]


def run(
    device: Device, names: Sequence[str] = (), *, scale: float = 1, progress: Progress = no_progress
) -> dict[str, dict[str, Any]]:
    """Ready for JSON."""
    names, workload, results = chosen(device, names), Workload(device, scale), {}
    for index, name in enumerate(names):
        progress(name, index / len(names))
        results[name] = CASES[name](workload).to_json(device)
    return results


def print_each(device: Device, names: Sequence[str], *, scale: float = 1) -> bool:
    """Print each result as it comes, and go on after a failure. Returns whether all agreed."""
    workload, all_agree = Workload(device, scale), True
    for name in chosen(device, names):
        try:
            result = CASES[name](workload).to_json(device)
            text, agrees = describe(name, result), result["agrees"]
        except Exception:
            text, agrees = f"{name}: FAILED\n{traceback.format_exc(limit=-4)}", False
        print(text.rstrip(), end="\n\n", flush=True)
        all_agree &= agrees
    return all_agree


def describe(name: str, result: dict[str, Any]) -> str:
    seconds = result["seconds"]
    speed = f"{result['real_time']:,.0f} × real time" if result["real_time"] else ""
    rows = [("isogloss", seconds, speed)]
    for peer, taken in result["peers"].items():
        estimate = ", scaled up from a part" if peer in result["estimated"] else ""
        rows.append((peer, taken, f"{taken / seconds:,.1f} × as long{estimate}"))
    if floor := result["floor"]:
        rows.append(("floor", floor, f"isogloss takes {seconds / floor:.2f} × this"))
    off = ", ".join(f"{who} {by:.0e}" for who, by in result["differences"].items())
    verdict = "Agrees" if result["agrees"] else "DISAGREES"
    lines = [f"  {who:<20}{taken:>10.4f} s  {remark}".rstrip() for who, taken, remark in rows]
    if accuracies := [f"{who} {share:.1%}" for who, share in result["accuracies"].items()]:
        lines.append(f"  Accuracy: {', '.join(accuracies)}")
    return "\n".join(
        [f"{name}: {result['work']}", *lines, f"  {verdict} with {result['reference']} ({off})"]
    )
