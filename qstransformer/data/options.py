"""What a user can say about a file."""

from dataclasses import dataclass, field
from typing import Any


def _column(holds: str) -> Any:
    return field(default=None, metadata={"help": f"The column of {holds}: its name, or its number from 1."})


@dataclass(frozen=True)
class ReadOptions:
    """Each field is a command-line flag."""

    encoding: str | None = field(default=None, metadata={"help": "The text encoding, if the guess is wrong."})
    first_column: str | None = _column("first questions")
    second_column: str | None = _column("second questions")
    label_column: str | None = _column("labels")
    question_column: str | None = _column("single or standard questions")
    phrasings_column: str | None = _column("an FAQ's other phrasings")
    answer_column: str | None = _column("an FAQ's answers")
    id_column: str | None = _column("an FAQ's ids")
    skip_bad_rows: bool = field(default=False, metadata={"help": "Skip and count bad rows instead of stopping."})

    def columns(self) -> dict[str, str]:
        return {
            name.removesuffix("_column"): value for name, value in vars(self).items() if "_column" in name and value
        }
