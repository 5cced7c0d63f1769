#!/bin/sh
# Times and tests a GPU in ten minutes at most. Each result is printed as it comes, and a step that
# fails or overruns does not stop the next. Arguments name the benchmark's cases, in place of all.
# It needs NumPy, SciPy, scikit-learn, Numba, CuPy and pytest, and the last two steps need Isogloss
# with its neural extra.
set -u
cd "$(dirname "$0")/.." || exit
python=${PYTHON:-python3}
export PYTHONUNBUFFERED=1
failed=

# step NAME SECONDS ARGUMENTS...
step() {
  name=$1 seconds=$2
  shift 2
  echo "== $name"
  timeout --kill-after 3 "$seconds" "$python" "$@"
  case $? in
    0) ;;
    124 | 137) failed="$failed\n  $name: stopped after $seconds s" ;;
    *) failed="$failed\n  $name: failed" ;;
  esac
}

if [ $# -gt 0 ]; then
  step "Benchmark" 290 -m engine.benchmark cuda "$@"
else
  step "Mixtures" 140 -m engine.benchmark cuda em-million em score score-256 score-32
  step "Features and compensation" 150 -m engine.benchmark cuda recordings features \
    frontend frontend-fir frontend-iir frontend-lp frontend-30s isc isc-30s
fi
step "Parity with the CPU" 90 -m pytest -q --tb short -m gpu \
  --confcutdir tests/engine/compute tests/engine/compute
if "$python" -c 'import soundfile, transformers, typer' 2>/dev/null; then
  step "Encoders" 60 -m pytest -q --tb short -m gpu tests/engine/analysis/test_encoders_on_a_card.py
  step "A whole evaluation" 130 -c 'from app.cli import main; main()' bench recogniser --device cuda
else
  echo "== Skipped the encoders and a whole evaluation, which need the neural extra"
fi

[ -z "$failed" ] || { printf '== Not passed:%b\n' "$failed"; exit 1; }
echo "== All passed"
