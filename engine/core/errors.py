"""The base class of every error that a user can put right."""


class IsoglossError(Exception):
    """Bad input or set-up. The message names the cause and is shown without a traceback."""


class DeviceError(IsoglossError):
    """The chosen GPU cannot do the work. It stops the run, even where the system is optional."""
