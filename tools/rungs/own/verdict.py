"""How a trial ends early."""


class RejectedError(Exception):
    """The user's kernel is at fault. The message is the verdict shown before exit status 1."""
