"""`python -m engine.benchmark DEVICE [CASE…]`, for a host that cannot run `isogloss bench`."""

import sys

from engine.benchmark.cases import describe, run
from engine.core.errors import IsoglossError
from engine.hardware.selection import choose_device

if len(sys.argv) < 2 or sys.argv[1] not in ("auto", "cpu", "cuda"):
    sys.exit("Usage: python -m engine.benchmark auto|cpu|cuda [CASE...]")
try:
    device = choose_device(sys.argv[1])
    results = run(device, sys.argv[2:])
except IsoglossError as error:
    sys.exit(f"Error: {error}")
print(f"On {device}", *(describe(*item) for item in results.items()), sep="\n\n")
sys.exit(not all(result["agrees"] for result in results.values()))
