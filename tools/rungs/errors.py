"""How every command reports bad input."""


class BadInputError(Exception):
    """Input that the user can mend. Its message is the one line shown before exit status 2."""
