"""The errors that reach a user as a message and an exit status."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

CHANGED = "it changed during the link; link again"
"""The message for an input file that changed between two reads."""
_MAX_LISTED = 5


class SyclinkError(Exception):
    """An error for the user. Its message says what went wrong, why, and how to fix it."""

    exit_status = 1


class UsageError(SyclinkError):
    """The command line or the environment is wrong."""

    exit_status = 2


class HelpRequest(UsageError):
    """The user asked for a command's help. The message lists its options."""


class InputError(SyclinkError):
    """An input file is damaged, unsupported or past a limit."""

    def __init__(self, file: str, problem: str) -> None:
        super().__init__(f"{file}: {problem}")


class NewerFormatError(InputError):
    """A file has a later version of one of Syclink's stored formats."""

    def __init__(self, file: str, what: str, version: object, known: int) -> None:
        versions = f"format version {version}, and this Syclink reads up to version {known}"
        super().__init__(file, f"{what} {versions}; upgrade Syclink")


class ToolError(SyclinkError):
    """A program that we ran is missing or failed."""


class ReportedError(SyclinkError):
    """An error whose cause has already been printed, so only the exit status remains."""


def report(error: SyclinkError | OSError) -> int:
    """Print an error and return the exit status for it."""
    if isinstance(error, ReportedError):
        return error.exit_status
    if isinstance(error, SyclinkError):
        message, status = str(error), error.exit_status
    else:
        where = f"{error.filename}: " if error.filename else ""
        message, status = f"{where}{error.strerror or error}", 1
    print(f"syclink: error: {message}", file=sys.stderr)
    return status


def did_you_mean(word: str, choices: "list[str]") -> str:
    """Suggest the closest choice, as text to append to a message. Return "" if none is close."""
    import difflib

    def similarity(choice: str) -> tuple[float, int]:
        ratio = difflib.SequenceMatcher(None, word, choice).ratio()
        return ratio, sum(a == b for a, b in zip(word, choice, strict=False))

    closest = max(choices, key=similarity, default="")
    return f"; did you mean '{closest}'?" if similarity(closest)[0] >= 0.6 else ""


def some_of(names: "Iterable[str]") -> str:
    """Join the first few names, for one line of a message."""
    unique = list(dict.fromkeys(names))
    more = f" and {len(unique) - _MAX_LISTED} more" if len(unique) > _MAX_LISTED else ""
    return ", ".join(unique[:_MAX_LISTED]) + more


def print_notes(notes: "Iterable[str]") -> None:
    for note in notes:
        print(f"syclink: note: {note}", file=sys.stderr, flush=True)
