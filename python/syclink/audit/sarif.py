"""Writes findings as SARIF 2.1.0, in the subset that GitHub's code scanning reads."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from syclink import __version__
from syclink.plan.findings import KINDS, Finding

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
# A binary has no lines, but GitHub requires a region.
_REGION = {"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 1}


def as_sarif(findings: Sequence[Finding], wheels: Mapping[str, str]) -> dict[str, object]:
    """Describe the findings, except allowed ones: GitHub alerts even on a suppressed result.

    `wheels` maps each file's label to the wheel that contains it.
    """
    rules = [_rule(name, level, text) for name, (level, text) in KINDS.items()]
    tool = {"driver": {"name": "syclink", "version": __version__, "rules": rules}}
    results = [_result(each, wheels) for each in findings if not each.allowed]
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [{"tool": tool, "results": results}]}


def _rule(name: str, level: str, text: str) -> dict[str, object]:
    return {
        "id": name,
        "shortDescription": {"text": text},
        "fullDescription": {"text": f"{text}."},
        "help": {"text": f"The alert ends with the fix. `--allow {name}:FILE` lets it pass."},
        "defaultConfiguration": {"level": level},
    }


def _result(finding: Finding, wheels: Mapping[str, str]) -> dict[str, object]:
    lines = [finding.message, *(f"{label}: {text}" for label, text in finding.details)]
    uris = dict.fromkeys(_uri(wheels.get(file) or file) for file in finding.files)
    # By default GitHub hashes a file's first line, which changes with every build.
    fingerprint = hashlib.sha256(os.fsencode(finding.message)).hexdigest()[:16]
    return {
        "ruleId": finding.name,
        "level": finding.severity,
        # In SARIF a single brace starts a placeholder, and a lambda's name has braces.
        "message": {"text": "\n".join(lines).replace("{", "{{").replace("}", "}}")},
        "locations": [
            {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": _REGION}}
            for uri in uris
        ],
        "partialFingerprints": {"primaryLocationLineHash": f"{fingerprint}:1"},
        "suppressions": [],
    }


def _uri(file: str) -> str:
    """Return a URI relative to the working folder, which in a workflow is the repository root."""
    path = Path(os.path.abspath(file))
    if not path.is_relative_to(Path.cwd()):
        return path.as_uri()
    return quote(os.fsencode(path.relative_to(Path.cwd())))
