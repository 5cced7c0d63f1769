"""The root of every error that is the user's to mend."""


class IsoglossError(Exception):
    """Bad input or set-up. The message names the cause and is shown without a traceback."""
