"""Paths of the app's own files. Migrations are inside `app` in a wheel, beside it in a clone."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_ROOT = _PACKAGE if (_PACKAGE / "migrations").is_dir() else _PACKAGE.parent

MIGRATIONS = _ROOT / "migrations"
DEMO_CORPUS = _PACKAGE / "workflows" / "demo" / "corpus" / "manifest.csv"
