"""syclink configure VERSION [options]: answers the CMake package and the Meson subproject.

Projects keep copies of the subproject, so every version of this exchange stays answered.
docs/formats.md specifies it.
"""

import os
import shlex
from collections.abc import Iterator

from syclink import cache
from syclink.errors import SyclinkError, UsageError
from syclink.linkline import ld, options, response
from syclink.run import build_flags, pkgconfig
from syclink.run.catalog import Catalog
from syclink.run.settings import read_settings
from syclink.targets.compat import common_targets
from syclink.targets.parse import parse_targets
from syclink.targets.target import SPIR64, DeviceTarget, names
from syclink.toolchain import runtime, spelling
from syclink.toolchain.compiler import Compiler, find_compiler, has_compiler, sycl_compiler_behind

_VERSION = "1"
_QUESTIONS = {
    "--driver": ("PATH", ""),
    "--inherit": ("NAME=LIST", ""),
    "--library": ("FILE", ""),
    "--profile": ("NAME=OPTIONS", ""),
    "--link-only": ("", ""),
    "--meson": ("", ""),
    "--mend-pkgconfig": ("", ""),
}


def run(words: list[str]) -> int:
    if words[:1] != [_VERSION]:
        raise SyclinkError("this build module is from a later Syclink; upgrade the syclink package")
    asked, stray = options.parse(words[1:], _QUESTIONS)
    more, more_stray = options.parse(response.split(asked.last("--profile").partition("=")[2]))
    if stray or more_stray:
        raise UsageError(f"'{(stray or more_stray)[0]}' is no option")
    if "--mend-pkgconfig" in asked:
        pkgconfig.mend_generated_files(os.environ.get("MESON_BUILD_ROOT", "."))
        return 0
    for key, value in _answers(options.Options(asked.words + more.words)):
        print(key, value)
    return 0


def _answers(asked: options.Options) -> Iterator[tuple[str, str]]:
    catalog = Catalog(ld.LdLine(asked.all("--library")).inputs())
    if "--link-only" in asked:
        interfaces = any(library.interface for library in catalog.libraries)
        is_sycl = bool(catalog.objects) or interfaces or "--inherit" in asked
        if not is_sycl or not has_compiler(asked.last("--compiler"), asked.last("--driver")):
            return
    compiler = Compiler(
        find_compiler(asked.last("--compiler"), asked.last("--driver")), cache.Cache()
    )
    words = [word for word in asked.words if word.partition("=")[0] not in _QUESTIONS]
    chosen = list(read_settings(options.Options(words), []).device.targets)
    words = [word for word in words if not word.startswith("--device-targets=")]
    if "--link-only" not in asked:
        chosen = [spelling.with_default_architecture(compiler, target) for target in chosen]
        chosen = chosen or _inherited(asked, catalog)
        option = "--build-targets" if "--meson" in asked else "--device-targets"
        words.append(f"{option}={','.join(map(str, chosen))}")
    link_options = options.Options([*words, "--no-rpath"])
    settings = read_settings(link_options, [])

    yield "compiler", compiler.path
    yield "driver-is-sycl", "yes" if sycl_compiler_behind(asked.last("--driver")) else "no"
    yield "runtime-folder", compiler.library_folder
    yield from (("link-flag", f) for f in build_flags.link_flags(compiler, settings, link_options))
    if "--link-only" in asked:
        return
    flags = build_flags.compile_flags(compiler, settings)
    yield "compile-line", shlex.join(flags)
    yield from (("compile-flag", flag) for flag in flags)
    yield from (("target", str(target)) for target in chosen)
    yield from (
        ("prelink-option", word)
        for word in build_flags.link_options(compiler, settings, link_options)
    )
    yield from (("runtime-library", name) for name in runtime.library_names(compiler))
    yield from (("consumer-flag", flag) for flag in build_flags.consumer_flags(link_options.words))


def _inherited(asked: options.Options, catalog: Catalog) -> list[DeviceTarget]:
    named = (text.rpartition("=") for text in asked.all("--inherit"))
    offers = {name: set(parse_targets(targets)) for name, _, targets in named}
    for library in catalog.libraries:
        if library.interface and library.interface.offers:
            offers[library.label] = set(library.interface.offers)
    for each in catalog.objects:
        offers.setdefault(each.origin.path, set()).update(m.target for m in each.source.modules)
    offers = {name: targets for name, targets in offers.items() if targets}
    if not offers:
        return [SPIR64]
    common = common_targets([tuple(targets) for targets in offers.values()])
    if not common:
        listing = "; ".join(f"{os.path.basename(n)} has {names(t)}" for n, t in offers.items())
        raise UsageError(f"its SYCL libraries have no device target in common: {listing}")
    return common
