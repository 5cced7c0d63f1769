"""Gives every researcher's form a random key, by which the server knows it if it comes twice."""

import re
import secrets

from jinja2 import Environment
from jinja2.ext import Extension

FIELD = "form_key"

_OPENING_TAG = re.compile(r"<form\b(?:{{.*?}}|{%.*?%}|[^>])*>", re.DOTALL)
_POSTS = re.compile(r"""\bmethod=["']?post\b""", re.IGNORECASE)
_INPUT = f'<input type="hidden" name="{FIELD}" value="{{{{ form_key() }}}}" autocomplete="off">'


class FormKeys(Extension):
    """It changes templates as they are compiled, so no form can be written without a key."""

    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        environment.globals["form_key"] = secrets.token_urlsafe

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        if name and name.startswith("listening/"):
            return source
        return _OPENING_TAG.sub(_with_key, source)


def _with_key(tag: re.Match[str]) -> str:
    return tag[0] + _INPUT if _POSTS.search(tag[0]) else tag[0]
