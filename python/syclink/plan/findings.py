"""Defines the findings: their names, severities and printed form, and which stop a link."""

import fnmatch
import os
from collections.abc import Iterable
from typing import NamedTuple

from syclink.errors import UsageError, did_you_mean
from syclink.formats.source_names import demangle, symbol_as_json

ERROR, WARNING, NOTE = "error", "warning", "note"

# These names are stable. docs/reference/findings.md has an entry for each.
KINDS = {
    "undefined-device-symbol": (ERROR, "A device call has no definition for its target"),
    "duplicate-device-symbol": (ERROR, "A device function has two different definitions"),
    "hidden-device-function": (WARNING, "A device call binds to a symbol that its library hides"),
    "host-only-override": (ERROR, "Host code overrides a function that a kernel gets unchanged"),
    "cpu-only-call": (WARNING, "Device code calls a function that only the CPU device has"),
    "no-matching-target": (ERROR, "An input serves none of the named targets"),
    "missing-target": (WARNING, "An input serves only some of the targets"),
    "unsupported-target": (ERROR, "Syclink cannot link for this target"),
    "missing-builtin": (ERROR, "The compiler's device libraries lack a builtin"),
    "kernel-name-conflict": (ERROR, "One kernel name stands for different kernels"),
    "duplicate-unique-prefix": (ERROR, "Two objects give one ID to their private variables"),
    "kernel-dropped": (WARNING, "The compiler left a kernel out for a target"),
    "unmerged-images": (WARNING, "A GPU gets a kernel's code for another architecture"),
    "unused-backend-options": (WARNING, "Backend options cannot take effect"),
    "mixed-backend-options": (WARNING, "Backend options reach code that they are not meant for"),
    "shared-device-state": (ERROR, "A device variable would be doubled, or taken for another"),
    "uncallable-export": (WARNING, "A library exports a function that no consumer can call"),
    "prelinked-mismatch": (ERROR, "A prelinked archive has other code than this link chooses"),
    "no-device-interface": (ERROR, "A kernel needs a shared library that exports no device code"),
    "unguarded-copy": (ERROR, "The guard against stale copies cannot work"),
    "incompatible-library": (WARNING, "A consumer of an earlier build will not load"),
    "newer-bitcode": (ERROR, "Device code comes from a newer compiler than the one that links"),
    "runtime-abi-mismatch": (ERROR, "An input was built for another SYCL runtime"),
    "lto-object": (ERROR, "This link cannot use an object built with -flto"),
    "device-code-removed": (ERROR, "An input has kernels, but its device code is gone"),
    "compiler-device-link": (WARNING, "The compiler did the device link instead of Syclink"),
    "images-too-large": (ERROR, "This linker cannot lay out so much device code"),
    "kernel-without-image": (ERROR, "A kernel in the host code has no device image"),
    "damaged-image": (ERROR, "A device image is cut short, or lacks a kernel that it lists"),
    "lost-device-variable": (ERROR, "A device image lists a variable that its backend dropped"),
    "target-not-covered": (ERROR, "A kernel has no image for a required target"),
    "slow-start": (ERROR, "A kernel is not compiled ahead of time for a required target"),
    "rival-images": (ERROR, "The runtime would give a GPU an image that it cannot run"),
    "unresolved-import": (ERROR, "A device image imports a function that nothing exports"),
    "stale-copy": (ERROR, "A copied device function no longer matches its library"),
    "not-linked-by-syclink": (ERROR, "A file has device images that Syclink did not link"),
    "not-checked": (NOTE, "Something could not be checked"),
}


class Finding(NamedTuple):
    """One error, warning or note to report. Its name is a key of KINDS."""

    name: str
    message: str
    details: tuple[tuple[str, str], ...]
    """Labels and their texts, printed below the message. The last is the fix."""
    files: tuple[str, ...]
    symbol: str = ""
    """The mangled name of the symbol that it concerns, if it concerns one."""
    allowed: bool = False

    @property
    def severity(self) -> str:
        return KINDS[self.name][0]

    def __str__(self) -> str:
        lines = [f"syclink: {self.severity}[{self.name}]: {self.message}"]
        return "\n".join(lines + [f"  {label:<10} {text}" for label, text in self.details])

    def as_json(self) -> dict[str, object]:
        return {
            "name": self.name,
            "severity": self.severity,
            "message": self.message,
            "details": [{"label": label, "text": text} for label, text in self.details],
            "files": list(self.files),
            "subject": symbol_as_json(self.symbol) if self.symbol else None,
            "allowed": self.allowed,
        }


def finding(
    name: str, message: str, files: Iterable[str], symbol: str = "", **details: str
) -> Finding:
    """Make a finding. Each keyword argument that is not empty becomes a labelled line."""
    lines = tuple((label.replace("_", " "), text) for label, text in details.items() if text)
    return Finding(name, message, lines, tuple(dict.fromkeys(files)), symbol)


class Policy(NamedTuple):
    """Decides which findings stop a link, according to `--strict` and `--allow`."""

    strict: bool = False
    allowances: tuple[tuple[str, str], ...] = ()
    """Each pair is a finding's name and a pattern for a file or a symbol, or "" for any."""

    @classmethod
    def parse(cls, strict: bool, allow: Iterable[str]) -> "Policy":
        allowances = []
        for text in allow:
            names, _, file = text.partition(":")
            for word in names.replace(";", ",").replace(",", " ").split() or [""]:
                name = word.lower().replace("_", "-")
                if name not in KINDS:
                    raise UsageError(f"unknown finding '{word}'{did_you_mean(name, list(KINDS))}")
                allowances.append((name, file.strip()))
        return cls(strict, tuple(allowances))

    def apply(self, findings: Iterable[Finding]) -> list[Finding]:
        """Drop repeated findings, and mark those that are allowed."""
        return [each._replace(allowed=self._allows(each)) for each in dict.fromkeys(findings)]

    def fails(self, findings: Iterable[Finding]) -> bool:
        fatal = (ERROR, WARNING, NOTE) if self.strict else (ERROR,)
        return any(each.severity in fatal and not each.allowed for each in findings)

    def _allows(self, each: Finding) -> bool:
        patterns = [pattern for name, pattern in self.allowances if name == each.name]
        return any(
            not pattern
            or _names_symbol(pattern, each.symbol)
            or any(_matches(pattern, label) for label in each.files)
            for pattern in patterns
        )


def _names_symbol(pattern: str, symbol: str) -> bool:
    """Say whether a pattern is a symbol's mangled name, or its name with or without parameters."""
    name = demangle(symbol)
    spellings = (symbol, name, name.partition("(")[0])
    return bool(symbol) and pattern.replace(" ", "") in (s.replace(" ", "") for s in spellings)


def _matches(pattern: str, label: str) -> bool:
    """Say whether a pattern matches a file. `libx.a(y.o)` also matches as `libx.a` or `y.o`."""
    archive, _, member = label.removesuffix(")").rpartition("(")
    pattern = os.path.normpath(pattern)
    for path in map(os.path.normpath, filter(None, (label, archive, member))):
        if f"/{path}".endswith(f"/{pattern}") or f"/{pattern}".endswith(f"/{path}"):
            return True
        if fnmatch.fnmatchcase(f"/{path}", f"*/{pattern.lstrip('/')}"):
            return True
    return False
