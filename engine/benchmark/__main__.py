"""`python -m engine.benchmark DEVICE [CASE…]`, for a host that cannot run `isogloss bench`."""

import sys

from engine.benchmark.cases import print_each
from engine.core.errors import IsoglossError
from engine.hardware.selection import choose_device

if len(sys.argv) < 2 or sys.argv[1] not in ("auto", "cpu", "cuda"):
    sys.exit("Usage: python -m engine.benchmark auto|cpu|cuda [CASE...]")
try:
    device = choose_device(sys.argv[1])
    print(f"On {device}\n", flush=True)
    sys.exit(not print_each(device, sys.argv[2:]))
except IsoglossError as error:
    sys.exit(f"Error: {error}")
