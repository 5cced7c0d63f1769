"""The Jinja set-up for reports. The app extends it for its own pages."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from engine.core.wording import counted, percent

# The two folders are inside `engine` in a wheel, and beside it in a clone.
_ENGINE = Path(__file__).resolve().parents[1]
_ROOT = _ENGINE if (_ENGINE / "templates").is_dir() else _ENGINE.parent
TEMPLATES = _ROOT / "templates"
STATIC = _ROOT / "static"


@cache
def stylesheet(name: str = "isogloss.css") -> Markup:
    """The text of a stylesheet, for a page that loads no other file."""
    return Markup((STATIC / name).read_text(encoding="utf-8"))


def create_environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(percent=percent, counted=counted, zip=zip)
    environment.globals.update(stylesheet=stylesheet)
    return environment


_environment = create_environment()


def render(template: str, /, **context: object) -> str:
    return _environment.get_template(template).render(context)
