"""Converts a plan to a JSON document, and that document to text, dot or a Ninja file."""

import os
import shlex
from collections.abc import Container, Sequence
from typing import Any

from syclink.formats.short_names import short_name
from syclink.formats.source_names import symbol_as_json
from syclink.plan.findings import Finding
from syclink.plan.model import Plan

JSON_VERSION = 1
Document = dict[str, Any]


def document(
    plan: Plan, output: str, cached: Container[str], findings: Sequence[Finding]
) -> Document:
    """Return a plan as the JSON of docs/reference/formats.md. `cached` has unit names."""
    return {
        "version": JSON_VERSION,
        "output": output,
        "targets": [str(target) for target in plan.targets],
        "inputs": [
            {
                "file": source.label,
                "targets": sorted({str(module.target) for module in source.modules}),
                "host": source.taken,
            }
            for source in plan.sources
        ],
        "units": [
            {
                "name": unit.name,
                "target": str(unit.code.target),
                "kernels": [symbol_as_json(name) | {"file": m.label} for name, m in unit.kernels],
                "inputs": list(dict.fromkeys(piece.module.label for piece in unit.code.slices)),
                "libraries": list(dict.fromkeys(piece.module.label for piece in unit.code.copied)),
                "fallbacks": list(map(symbol_as_json, unit.code.fallbacks)),
                "cached": unit.name in cached,
            }
            for unit in plan.units
        ],
        "calls": [
            symbol_as_json(call.symbol)
            | {"target": str(call.target), "library": call.library.label}
            | {"linking": call.linking, "guard": call.guard or None}
            for call in plan.calls
        ],
        "exports": [
            symbol_as_json(name) | {"target": str(target), "guard": guard or None}
            for target, export in plan.exports.items()
            for name, guard in sorted(export.offer.exports.items())
        ],
        "notes": list(plan.notes),
        "findings": [each.as_json() for each in findings],
    }


def as_text(plan: Document) -> str:
    lines = [f"plan for {plan['output']}" + ("" if plan["targets"] else ": no device code")]
    for target in plan["targets"]:
        lines.append(f"{target}")
        for unit in _of(target, plan["units"]):
            lines.append(f"  unit {unit['name']}" + (" (cached)" if unit["cached"] else ""))
            lines += [f"    kernel  {_short(kernel)}" for kernel in unit["kernels"]]
            lines += [f"    from    {file}" for file in unit["inputs"]]
        for call in _of(target, plan["calls"]):
            how = "imports" if call["linking"] == "runtime" else "copies"
            guard = ", guarded" if call["guard"] else ""
            lines.append(f"  {how} {_short(call)} from {call['library']}{guard}")
        lines += [f"  exports {_short(export)}" for export in _of(target, plan["exports"])]
    lines += [f"note: {note}" for note in plan["notes"]]
    allowed = (each for each in plan["findings"] if each["allowed"])
    lines += [f"allowed: [{each['name']}] {each['message']}" for each in allowed]
    return "\n".join(lines)


def _short(symbol: Document) -> str:
    return short_name(symbol["symbol"])


def _of(target: str, rows: list[Document]) -> list[Document]:
    return [row for row in rows if row["target"] == target]


def as_dot(plan: Document) -> str:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    output = quoted(plan["output"])
    lines = ["digraph link {", "  rankdir=LR;", f"  {output} [shape=doubleoctagon];"]
    for unit in plan["units"]:
        node = quoted(f"unit {unit['name']}")
        label = quoted("\n".join((unit["target"], *map(_short, unit["kernels"]))))
        lines += [f"  {node} [shape=box, label={label}];", f"  {node} -> {output};"]
        lines += [f"  {quoted(file)} -> {node};" for file in unit["inputs"]]
        lines += [f"  {quoted(file)} -> {node} [label=copy];" for file in unit["libraries"]]
    imported = {call["library"] for call in plan["calls"] if call["linking"] == "runtime"}
    lines += [f"  {quoted(file)} -> {output} [label=runtime];" for file in sorted(imported)]
    return "\n".join((*lines, "}"))


def as_ninja(
    plan: Document, files: Sequence[str], folder: str, link: Sequence[str], command: Sequence[str]
) -> str:
    """Return a Ninja file with an edge that builds each unit into the cache, and one that links.

    Each edge plans again, so the file stays correct if the inputs change after it was written.
    `link` is `syclink link` with its options, and `folder` is the working directory of `command`.
    """

    def path(name: str) -> str:
        return os.path.join(folder, name).replace("$", "$$").replace(" ", "$ ").replace(":", "$:")

    def shell(*words: str) -> str:
        return shlex.join(words).replace("$", "$$")

    start = f"cd {shell(folder)} && {shell(*link)}"
    inputs = " ".join(map(path, dict.fromkeys(files)))
    lines = [
        "rule unit",
        f"  command = {start} --only-unit=$unit -- {shell(*command)} && touch $out",
        "  description = Building device unit $unit",
        "rule link",
        f"  command = {start} -- {shell(*command)}",
        "  description = Linking $out",
    ]
    stamps = [path(f"{plan['output']}.units/{index}.stamp") for index in range(len(plan["units"]))]
    for stamp, unit in zip(stamps, plan["units"], strict=True):
        lines += [f"build {stamp}: unit {inputs}", f"  unit = {shell(unit['name'])}"]
    output = path(plan["output"])
    lines += [f"build {output}: link {inputs} {' '.join(stamps)}", f"default {output}"]
    return "\n".join(lines)
