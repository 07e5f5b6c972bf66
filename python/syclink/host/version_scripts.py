"""Gets a library's guard symbols through its version scripts, which `local: *` would hide."""

import os
from collections.abc import Sequence

from syclink.linkline import ld, scripts
from syclink.linkline.response import TextBudget
from syclink.scratch import write_file


def export_guards(
    line: ld.LdLine, own: Sequence[str], kept: Sequence[tuple[str, str]], folder: str
) -> tuple[ld.LdLine, list[str]]:
    """Swap the version scripts for copies that export the guards. Also list the symbols to define.

    `kept` has the guards of earlier builds, each with its version. It stays in that one, since
    consumers ask for both. Any other guard goes into the first.
    """
    options = [o for o in line.options if o.name == "version-script" and os.path.isfile(o.value)]
    names = sorted({*own, *(name for name, _ in kept)})
    if not names or not options:
        return line, names
    texts = {option: TextBudget("version scripts").read(option.value, 0) for option in options}
    homes = {node: o for o in reversed(options) for node in scripts.version_nodes(texts[o])}
    first = next((node for o in options for node in scripts.version_nodes(texts[o])), None)
    if first is None:
        return line, names

    versions: dict[str, list[str]] = {name: [] for name in names}
    for name, version in kept:
        if version in homes:
            versions[name].append(version)
    patterns: dict[str, list[str]] = {}
    for name, nodes in versions.items():
        default, *others = nodes or [first]
        patterns.setdefault(default, []).append(f'"{name}"')
        for node in others:  # linkers refuse one name in two nodes, but not a pattern for it
            patterns.setdefault(node, []).append(f"*{name.rpartition('_')[2]}")
            names.append(f"{name}@{node}")
    replacements = {}
    for node, listed in patterns.items():
        texts[homes[node]] = scripts.with_global_symbols(texts[homes[node]], node, listed)
    for option in {homes[node] for node in patterns}:
        copy = write_file(folder, os.path.basename(option.value), os.fsencode(texts[option]))
        replacements[option] = [f"--version-script={copy}"]
    return line.with_replaced(replacements), names
