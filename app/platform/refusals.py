"""Errors that the web server reports specially. Any other `IsoglossError` gets status 422."""

from engine.core.errors import IsoglossError


class NotFoundError(IsoglossError):
    """Status 404: the row or file does not exist."""


class FormFieldError(IsoglossError):
    """An error whose message names settings by the keys that a file or the API uses."""

    for_pages: str
    """The same message, with the labels that pages give those settings."""


class ConflictError(IsoglossError):
    """Status 409: the current state does not allow this."""
