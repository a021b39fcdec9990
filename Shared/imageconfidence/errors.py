"""The two ways a job ends early."""


class InputError(ValueError):
    """Bad input. The message is one plain sentence, for the user, that names the cause."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the job that called it."""
