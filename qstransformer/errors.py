"""The error that stands for a user's mistake, and the limit that every input shares."""

MAX_FIELD_LENGTH = 131_072  # characters; also the csv module's limit


class InputError(ValueError):
    """Bad input. The message names the place, the cause and the mend; the command line shows it without a traceback."""
