"""Writes findings as SARIF 2.1.0, for code-scanning services."""

from collections.abc import Sequence
from urllib.parse import quote

from syclink import __version__
from syclink.plan.findings import KINDS, Finding


def as_sarif(findings: Sequence[Finding]) -> dict[str, object]:
    rules = [
        {"id": name, "shortDescription": {"text": text}, "defaultConfiguration": {"level": level}}
        for name, (level, text) in KINDS.items()
    ]
    tool = {"driver": {"name": "syclink", "version": __version__, "rules": rules}}
    return {"version": "2.1.0", "runs": [{"tool": tool, "results": list(map(_result, findings))}]}


def _result(finding: Finding) -> dict[str, object]:
    lines = [finding.message, *(f"{label}: {text}" for label, text in finding.details)]
    uris = (quote(file, errors="surrogateescape") for file in finding.files)
    return {
        "ruleId": finding.name,
        "level": finding.severity,
        "message": {"text": "\n".join(lines)},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}}} for uri in uris],
        "suppressions": [{"kind": "external"}] if finding.allowed else [],
    }
