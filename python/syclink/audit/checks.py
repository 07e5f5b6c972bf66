"""Runs the checks of `syclink check`, including those of a file's calls into its libraries."""

import functools
import os
from collections.abc import Iterator, Sequence

from syclink.audit.contents import LIBRARY, Contents, read_contents
from syclink.audit.gather import Binary
from syclink.audit.images import image_findings
from syclink.audit.kernels import kernel_findings
from syclink.audit.together import findings_between
from syclink.cache.store import Cache
from syclink.driver.runtime_names import is_compilers_or_systems
from syclink.errors import some_of
from syclink.formats.elf.metadata import read_dependencies
from syclink.formats.files import View
from syclink.formats.short_names import short_name
from syclink.formats.stored.interface import guarded_function
from syclink.formats.symbol_names import is_reserved
from syclink.plan.findings import Finding, finding
from syclink.targets.target import DeviceTarget, names


class Checker:
    """Checks the given files together. All their code must serve the `required` targets."""

    def __init__(
        self,
        given: Sequence[Contents],
        required: Sequence[DeviceTarget],
        cache: Cache,
        require_syclink: bool = False,
        require_aot: bool = False,
    ) -> None:
        self._require_syclink, self._require_aot = require_syclink, require_aot
        self._dynamic = functools.cache(lambda f: read_dependencies(View.of_file(f.path, f.label)))
        self._cache = cache
        self._given = given
        self._required = required
        self._by_path = {os.path.realpath(each.file.path): each for each in given}

    def findings(self) -> Iterator[Finding]:
        for contents in self._given:
            yield from kernel_findings(contents, self._required, self._require_aot)
            yield from image_findings(contents)
            yield from _foreign_images(contents) if self._require_syclink else ()
            imports = [i for i in contents.images if not all(map(is_reserved, i.imports))]
            if contents.is_linked and (imports or contents.guards.needed):
                libraries, missing = self._dependencies(contents)
                yield from self._imports(contents, libraries, missing)
                yield from self._copies(contents, libraries, missing)
        yield from findings_between(self._given)
        if self._required and not any(c.images or c.unlinked or c.interface for c in self._given):
            yield finding(
                "target-not-covered",
                f"none of these files has device code, for {names(self._required)} or any other",
                [each.label for each in self._given],
                fix="name the files that hold the kernels, and link them with Syclink",
            )

    def _dependencies(self, contents: Contents) -> tuple[list[Contents], list[str]]:
        """List a file and the libraries that it would load, and the names of those not found."""
        found, missing = [contents], []
        for each in found:
            dependencies = self._dynamic(each.file)
            origin = os.path.dirname(os.path.realpath(each.file.path))
            folders = [
                folder.replace("${ORIGIN}", origin).replace("$ORIGIN", origin)
                for folder in dependencies.run_path
            ]
            for name in dependencies.needed:
                library = self._find(name, folders)
                if library is None:
                    missing += [] if is_compilers_or_systems(name) else [name]
                elif all(library is not known for known in found):
                    found.append(library)
        return found, missing

    def _find(self, name: str, run_path: list[str]) -> Contents | None:
        """Find a library as the loader would, but prefer the files that are being checked."""
        if is_compilers_or_systems(name):  # these hold no user device code
            return None
        folders = [*os.environ.get("LD_LIBRARY_PATH", "").split(":"), *run_path]
        candidates = [name] if "/" in name else [os.path.join(f, name) for f in folders if f]
        path = next(map(os.path.realpath, filter(os.path.isfile, candidates)), "")
        if any(self._by_path.get(path) is each for each in self._given):
            return self._by_path[path]
        for each in self._given:
            base = each.file.name
            if each.is_linked and (base == os.path.basename(name) or base.startswith(f"{name}.")):
                return each
        for each in self._given:
            if each.kind == LIBRARY and self._dynamic(each.file).soname == name:
                return each
        if path and path not in self._by_path:
            self._by_path[path] = read_contents(Binary.at(path), self._cache)
        return self._by_path.get(path)

    def _imports(
        self, contents: Contents, libraries: list[Contents], missing: list[str]
    ) -> Iterator[Finding]:
        # The runtime searches everything loaded, so any given file may provide a plugin's imports.
        images = [image for each in (*libraries, *self._given) for image in each.images]
        provided = {(name, image.target) for image in images for name in image.exports}
        wanted = {(name, image.target) for image in contents.images for name in image.imports}
        for name, target in sorted(wanted - provided):
            if not is_reserved(name):
                yield finding(
                    "unresolved-import",
                    f"nothing exports {short_name(name)} for {target}, "
                    f"which {contents.label} needs",
                    [contents.label],
                    not_found=some_of(missing),
                    fix="link its library with --shared-linking runtime, and check both together",
                )

    def _copies(
        self, contents: Contents, libraries: list[Contents], missing: list[str]
    ) -> Iterator[Finding]:
        needed = contents.guards.needed
        unmet = (g.name for g in needed if not any(each.guards.satisfies(g) for each in libraries))
        for function in dict.fromkeys(map(guarded_function, unmet)):
            owners = [
                each.label
                for each in libraries
                for offer in (each.interface.offers.values() if each.interface else ())
                if function in offer.exports
            ]
            if missing and not owners:
                yield finding(
                    "not-checked",
                    f"{contents.label} copies {short_name(function)} from a missing library",
                    [contents.label],
                    not_found=some_of(missing),
                    fix="pass that library to `syclink check` too",
                )
            else:
                yield finding(
                    "stale-copy",
                    f"the copy of {short_name(function)} in {contents.label} is stale",
                    [contents.label, *owners],
                    why=f"{owners[0]} has different code now"
                    if owners
                    else "no library has it now",
                    fix=f"relink {contents.label}, which will not load as it is"
                    + (f", or link {owners[0]} with --compatible-with" if owners else ""),
                )


def _foreign_images(contents: Contents) -> Iterator[Finding]:
    if foreign := len(contents.images) - contents.images_by_syclink:
        yield finding(
            "not-linked-by-syclink",
            f"{contents.label} has device images that Syclink did not link",
            [contents.label],
            images=f"{foreign} of {len(contents.images)}",
            why="a link bypassed Syclink, or used an early 0.1.0 build, which left no link mark",
            fix="relink it through Syclink, from objects that have had no device link",
        )
