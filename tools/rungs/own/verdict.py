"""How a trial ends early."""


class RejectedError(Exception):
    """The user's kernel is at fault. The message is the verdict shown before exit status 1."""


class WrongAnswerError(RejectedError):
    """The kernel ran to its end, so a sanitizer may still find out why it was wrong."""
