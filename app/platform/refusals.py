"""Kinds of `IsoglossError` that the web answers with a status of their own. The rest get 422."""

from engine.core.errors import IsoglossError


class NotFoundError(IsoglossError):
    """404: there is no such thing."""


class KeyedError(IsoglossError):
    """Its message names settings by their keys, as a file or a program does."""

    for_pages: str
    """The same, with the names that a page gives them."""


class ConflictError(IsoglossError):
    """409: it cannot be done in the state that things are in."""
