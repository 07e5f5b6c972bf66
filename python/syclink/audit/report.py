"""Presents a file's contents for `syclink inspect`, as JSON and as a table."""

from collections.abc import Iterable
from typing import Any

from syclink.audit.contents import Contents
from syclink.formats import summary
from syclink.formats.interface import guarded_function
from syclink.formats.symbols import demangle, is_reserved

JSON_VERSION = 1
_UNDEFINED = frozenset((summary.DECLARED, summary.OPTIONAL))


def _symbols(pairs: Iterable[tuple[str, object]]) -> list[dict[str, Any]]:
    targets: dict[str, set[str]] = {}
    for symbol, target in pairs:
        targets.setdefault(symbol, set()).add(str(target))
    return [
        {"name": demangle(symbol), "symbol": symbol, "targets": sorted(found)}
        for symbol, found in sorted(targets.items())
    ]


def describe(contents: Contents) -> dict[str, Any]:
    kernels: list[tuple[str, object]] = []
    exports: list[tuple[str, object]] = []
    imports: list[tuple[str, object]] = []
    for image in contents.images:
        kernels += [(name, target) for name in image.kernels for target in image.targets]
        exports += [(name, image.target) for name in image.exports]
        imports += [(name, image.target) for name in image.imports]
    for target, module, _ in contents.unlinked:
        kernels += [(kernel, target) for kernel in module.kernels]
        exports += [(name, target) for name, each in module.symbols.items() if each.exported]
        imports += [(name, target) for name in module.names(_UNDEFINED)]
    offers = contents.interface.offers if contents.interface else {}
    exports += [(name, target) for target, offer in offers.items() for name in offer.exports]
    satisfied = set(exports)
    targets = {*offers, *(target for each in contents.images for target in each.targets)}
    targets |= {each.target for each in contents.unlinked}
    copied = dict.fromkeys(map(guarded_function, contents.guards_needed))
    return {
        "file": contents.label,
        "kind": contents.kind,
        "targets": [str(target) for target in sorted(targets)],
        "kernels": _symbols(kernels),
        "exports": _symbols(exports),
        "imports": _symbols(i for i in imports if i not in satisfied and not is_reserved(i[0])),
        "copies": [{"name": demangle(symbol), "symbol": symbol} for symbol in copied],
        "images": [
            {
                "target": str(image.target),
                "targets": list(map(str, image.targets)),
                "bytes": image.stored.size,
                "compressed": image.compressed,
                "kernels": image.kernels,
            }
            for image in contents.images
        ],
        "modules": [{"target": str(each.target), "bytes": each.size} for each in contents.unlinked],
        "device_interface": contents.interface is not None,
    }


def as_text(file: dict[str, Any]) -> str:
    title = f"{file['file']}: {file['kind']}"
    if not file["targets"]:
        return f"{title}, no device code"
    rows = [[*file["targets"], ""]]
    for group in ("kernels", "exports", "imports"):
        for symbol in file[group]:
            marks = ["x" if target in symbol["targets"] else "-" for target in file["targets"]]
            rows.append([*marks, f"{group[:-1]} {symbol['name']}"])
    for group, unit in (("images", "images"), ("modules", "modules, not yet linked")):
        if file[group]:
            found = [
                [
                    each["bytes"]
                    for each in file[group]
                    if t in each.get("targets", [each["target"]])
                ]
                for t in file["targets"]
            ]
            rows.append([*(str(len(sizes)) for sizes in found), unit])
            rows.append([*(str(sum(sizes)) for sizes in found), "bytes"])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)][:-1]
    lines = ["  " + "  ".join((*map(str.rjust, row, widths), row[-1])).rstrip() for row in rows]
    lines += [f"  holds a guarded copy of {copy['name']}" for copy in file["copies"]]
    return "\n".join(
        (title + (", with a device interface" if file["device_interface"] else ""), *lines)
    )
