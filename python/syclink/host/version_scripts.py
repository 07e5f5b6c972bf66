"""Adds a library's guard symbols to its version scripts, where `local: *` would hide them."""

import os
from collections.abc import Sequence

from syclink.linkline import ld, scripts
from syclink.linkline.response import TextBudget
from syclink.scratch import write_file


def export_guards(
    line: ld.LdLine, own: Sequence[str], kept: Sequence[tuple[str, str]], folder: str
) -> tuple[ld.LdLine, list[str]]:
    """Replace the version scripts with copies that export the guards.

    Returns the new line and the symbols to define. `kept` has the guards of earlier builds, each
    with its symbol version, which must not change because consumers ask for both name and version.
    Every other guard goes into the first version node.
    """
    options = line.version_scripts()
    names = sorted({*own, *(name for name, _ in kept)})
    if not names or not options:
        return line, names
    texts = {o: TextBudget("version scripts").read(path, 0) for o, path in options.items()}
    script_of = {node: o for o in reversed(options) for node in scripts.version_nodes(texts[o])}
    first = next((node for o in options for node in scripts.version_nodes(texts[o])), None)
    if first is None:
        return line, names

    versions: dict[str, list[str]] = {name: [] for name in names}
    for name, version in kept:
        if version in script_of:
            versions[name].append(version)
    patterns: dict[str, list[str]] = {}
    for name, nodes in versions.items():
        default, *others = nodes or [first]
        patterns.setdefault(default, []).append(f'"{name}"')
        for node in others:  # linkers reject a name in two nodes, but accept a pattern
            patterns.setdefault(node, []).append(f"*{name.rpartition('_')[2]}")
            names.append(f"{name}@{node}")
    replacements = {}
    for node, listed in patterns.items():
        texts[script_of[node]] = scripts.with_global_symbols(texts[script_of[node]], node, listed)
    for option in {script_of[node] for node in patterns}:
        copy = write_file(folder, os.path.basename(option.value), os.fsencode(texts[option]))
        replacements[option] = [f"--version-script={copy}"]
    return line.with_replaced(replacements), names
