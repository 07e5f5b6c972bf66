"""Formats the findings of `syclink check` as text."""

from collections.abc import Iterator, Sequence

from syclink.errors import some_of
from syclink.plan.findings import NOTE, Finding


def grouped(findings: Sequence[Finding]) -> Iterator[Finding]:
    """Yield the findings to print: notes first, merged if they have the same name and fix."""
    shown = [each for each in findings if not each.allowed]
    notes: dict[tuple[str, tuple[str, str]], list[Finding]] = {}
    for each in shown:
        if each.severity == NOTE:
            notes.setdefault((each.name, each.details[-1]), []).append(each)
    for first, *others in notes.values():
        files = some_of(each.files[0].rpartition("/")[2] for each in others)
        likewise = [("likewise", f"{len(others)} more, in {files}")] if others else []
        yield first._replace(details=(*likewise, *first.details))
    yield from (each for each in shown if each.severity != NOTE)


def not_fully_checked(findings: Sequence[Finding]) -> list[str]:
    """List the files that could not be checked completely, even if that finding is allowed."""
    return list(dict.fromkeys(each.files[0] for each in findings if each.name == "not-checked"))
