"""Gives Meson's build targets the device targets of their libraries, where they ask for that.

A dependency has the same flags in every target. So each target that inherits gets a file in its
private folder, where `source_options` finds it.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from syclink.errors import UsageError
from syclink.frontend import inherited_targets
from syclink.frontend.inherited_targets import Offers
from syclink.frontend.meson import write_if_changed
from syclink.frontend.source_options import INHERITED_FILE
from syclink.inputs.catalog import Catalog
from syclink.linkline import ld
from syclink.targets.target import DeviceTarget


class BuildTarget(NamedTuple):
    output: Path
    is_static: bool
    linked: list[Path] | None
    """The files on its link line. None if this release of Meson does not list them."""
    device_targets: tuple[DeviceTarget, ...]
    """Empty if it inherits them, or has no SYCL source."""
    inherits: bool


def settle_device_targets(planned: Sequence[BuildTarget], build_root: Path) -> None:
    """Write each inheriting target's file, and say which targets drop some of a library's."""
    project = _Project(planned, build_root)
    for target in (each for each in planned if each.inherits or each.device_targets):
        chosen = project.chosen(target)
        if target.inherits:
            file = Path(f"{target.output}.p", INHERITED_FILE)
            write_if_changed(file, ",".join(map(str, chosen)))
        for text in inherited_targets.dropped(chosen, project.offers(target)):
            print(f"syclink: {target.output.name} {text}")


class _Project:
    def __init__(self, planned: Sequence[BuildTarget], build_root: Path) -> None:
        self._planned, self._root = {each.output: each for each in planned}, build_root
        self._chosen: dict[Path, Sequence[DeviceTarget]] = {}
        self._outside: dict[Path, Offers] = {}

    def chosen(self, target: BuildTarget) -> Sequence[DeviceTarget]:
        if target.output not in self._chosen:
            self._chosen[target.output] = target.device_targets or self._inherited(target)
        return self._chosen[target.output]

    def _inherited(self, target: BuildTarget) -> list[DeviceTarget]:
        if target.linked is None:
            raise UsageError("the device targets 'inherit' need Meson 1.2 or later")
        # Meson does not say what a static library uses, but each link of it has those libraries.
        links = (each for each in self._planned.values() if target.output in (each.linked or ()))
        if target.is_static and (found := {t for each in links for t in self.chosen(each)}):
            return sorted(found, key=str)
        offers = self.offers(target)
        try:
            return inherited_targets.inherited(offers)
        except UsageError as error:
            raise UsageError(f"{target.output.name}: {error}") from None

    def offers(self, target: BuildTarget) -> Offers:
        offers: Offers = {}
        for path in target.linked or ():
            if library := self._planned.get(path):
                if library.device_targets or (library.inherits and not library.is_static):
                    offers[str(path)] = set(self.chosen(library))
            elif target.inherits and path.is_file() and not path.is_relative_to(self._root):
                if path not in self._outside:
                    catalog = Catalog(ld.LdLine([str(path)]).inputs())
                    self._outside[path] = inherited_targets.offers_in(catalog)
                offers |= self._outside[path]
        return offers
