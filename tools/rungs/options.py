"""Options that several commands share."""

import math
import re
from enum import StrEnum
from typing import Annotated

import typer

from rungs.errors import BadInputError


class Format(StrEnum):
    TABLE = "table"
    MARKDOWN = "markdown"
    JSON = "json"


DEFAULT_THRESHOLD = "3%"

FormatOption = Annotated[Format, typer.Option("--format", help="How to print the result.")]
ThresholdOption = Annotated[
    str, typer.Option(metavar="PERCENT", help="The smallest change that counts, as 5 or 5%.")
]


def parse_threshold(text: str) -> float:
    """The threshold as a fraction."""
    try:
        number = float(text.removesuffix("%"))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise BadInputError(f"--threshold is {text!r}, not a percentage such as 5 or 5%")
    if 0 < number < 1 and not text.endswith("%"):
        raise BadInputError(f"--threshold={text} is ambiguous: write {text}% or {100 * number:g}%")
    return number / 100


def parse_pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise BadInputError(f"{text!r} is not a regular expression: {error}") from None
