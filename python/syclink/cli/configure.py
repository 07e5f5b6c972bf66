"""`syclink configure VERSION [options]`: answers the CMake package and the Meson subproject.

Projects keep copies of the subproject, so every version of this protocol must stay supported.
docs/reference/formats.md specifies it.
"""

import contextlib
import os
import shlex
from collections.abc import Iterator

from syclink.cache.store import Cache, OpenCache
from syclink.driver import stand_in
from syclink.driver.discovery import has_compiler, sycl_compiler_behind
from syclink.errors import SyclinkError, ToolError, UsageError, print_notes
from syclink.frontend import build_flags, inherited_targets, link_rules, meson, meson_compiles
from syclink.inputs.catalog import Catalog
from syclink.linkline import handover, ld, options, response
from syclink.linkline.options import LinkOptions, Option
from syclink.settings import read_settings, with_native_resolved
from syclink.targets.parse import parse_targets
from syclink.targets.target import SPIR64
from syclink.toolchain import commands
from syclink.toolchain.libraries.runtime import Runtime
from syclink.toolchain.probe import spelling
from syclink.toolchain.probe.compiler import Compiler
from syclink.toolchain.probe.intel_gpus import require_ocloc

_VERSION = "1"
_QUESTIONS = (
    _DRIVER := Option("--driver", "PATH"),
    _INHERIT := Option("--inherit", "NAME=LIST"),
    _LIBRARY := Option("--library", "FILE"),
    _PROFILE := Option("--profile", "NAME=OPTIONS"),
    _LINK_ONLY := Option("--link-only"),
    _STATIC := Option("--static"),  # the objects go into other targets' links
    _MESON := Option("--meson"),
    _COMMAND := Option("--command", "WORD"),  # the C++ compiler with its wrappers
    _AFTER_SETUP := Option("--mend-pkgconfig"),
    _SOURCE := Option("--source"),  # the options are those of one source
    _TOOLCHAIN := Option("--toolchain"),
    _LINK_RULE := Option("--link-rule", "COMMAND"),
    _BUILD_TREE := Option("--build-tree", "FOLDER"),
)


def run(words: list[str], open_cache: OpenCache) -> int:
    if words[:1] != [_VERSION]:
        raise SyclinkError("this build module is from a later Syclink; upgrade the syclink package")
    accepted = (*_QUESTIONS, *options.LINK_OPTIONS, options.DRIVER_FLAG)
    asked, stray = options.parse(words[1:], accepted)
    profile = (_PROFILE.last(asked.words) or "").partition("=")[2]
    more, more_stray = options.parse(response.split(profile), options.LINK_OPTIONS)
    if stray or more_stray:
        raise UsageError(f"'{(stray or more_stray)[0]}' is not an option")
    if _AFTER_SETUP.is_in(asked.words):
        meson.clean_pkgconfig_files(root := os.environ.get("MESON_BUILD_ROOT", "."))
        meson_compiles.after_setup(root)
        return 0
    if (rule := _LINK_RULE.last(asked.words)) is not None:
        print("obstacle", link_rules.obstacle_in(rule))
        return 0
    if _TOOLCHAIN.is_in(asked.words):
        answers = _toolchain_answers(asked, open_cache())
    else:
        answers = _answers(asked, more, open_cache())
    for key, value in answers:
        print(key, value)
    return 0


def _toolchain_answers(asked: LinkOptions, cache: Cache) -> Iterator[tuple[str, str]]:
    """Yield the reply for a project with its own SYCL flags, which may have no SYCL compiler."""
    driver = _DRIVER.last(asked.words) or ""
    yield "driver-is-sycl", "yes" if sycl_compiler_behind(driver) else "no"
    yield "compile-flag", handover.COMPILE_HOOK_FLAG
    # A link that needs the compiler will say what is wrong with it.
    with contextlib.suppress(ToolError):
        compiler = Compiler.find(cache, asked.compiler, driver)
        yield "runtime-folder", compiler.library_folder
        yield "compiler", compiler.path
        yield from (("include-folder", folder) for folder in Runtime(compiler).include_folders())


def _answers(asked: LinkOptions, more: LinkOptions, cache: Cache) -> Iterator[tuple[str, str]]:
    """Yield the keys and values of the reply. `more` has a Meson profile's options."""
    driver, link_only = _DRIVER.last(asked.words) or "", _LINK_ONLY.is_in(asked.words)
    catalog = Catalog(ld.LdLine(_LIBRARY.values(asked.words)).inputs())
    if link_only:
        interfaces = any(library.interface for library in catalog.libraries)
        is_sycl = bool(catalog.objects) or interfaces or _INHERIT.is_in(asked.words)
        if not is_sycl or not has_compiler(asked.compiler, driver):
            return
    compiler = Compiler.find(cache, asked.plus(*more.words).compiler, driver)
    record = _native_record(asked)
    asked = with_native_resolved(asked.plus(*more.words), driver, record)
    profile = with_native_resolved(more, driver, record).backend_options
    is_meson, is_source = _MESON.is_in(asked.words), _SOURCE.is_in(asked.words)
    stands_in = is_meson and meson_compiles.stands_in(_COMMAND.values(asked.words) or [driver])
    inherits = is_meson and (asked.device_targets or "").strip().lower() == options.INHERIT
    if inherits and not stands_in:
        raise UsageError(f"the device targets '{options.INHERIT}' need CXX={stand_in.NAME}")
    link_options = asked.without(*_QUESTIONS, options.DEVICE_TARGETS)
    chosen = list(read_settings(link_options if inherits else asked).device.targets)
    if not link_only:
        chosen = [spelling.with_default_architecture(compiler, target) for target in chosen]
        if not (is_meson or is_source):  # these have targets only if they name some
            offers = _offers(asked, catalog)
            chosen = chosen or inherited_targets.inherited(offers)
            yield from (("dropped", text) for text in inherited_targets.dropped(chosen, offers))
        option = options.BUILD_TARGETS if is_meson else options.DEVICE_TARGETS
        if chosen or is_meson:
            listed = options.INHERIT if inherits else ",".join(map(str, chosen))
            link_options = link_options.plus(option.word(listed))
    if is_meson:
        link_options = meson.with_earlier_builds_tracked(link_options)
        yield from (("link-input", path) for path in link_options.compatible_with)
    settings = read_settings(link_options.plus(options.NO_RPATH.word()))
    # The job launcher's machines may have ocloc even if this one does not.
    if not options.merge(settings.options.words).launcher:
        require_ocloc(compiler, settings.device)

    yield "compiler", compiler.path
    yield "driver-is-sycl", "yes" if sycl_compiler_behind(driver) else "no"
    yield "runtime-folder", compiler.library_folder
    # Meson passes a static library's flags on, so only the link can tell whose a profile's are.
    renamed = {options.BACKEND_OPTIONS.word(o): options.PROFILE_OPTIONS.word(o) for o in profile}
    link_words = (renamed.get(word, word) for word in settings.options.words)
    for_link = settings._replace(options=LinkOptions(link_words))
    yield from (("link-flag", flag) for flag in build_flags.link_flags(compiler, for_link))
    if link_only:
        return
    print_notes(commands.compile_notes(compiler, settings.device))
    may_be_library = _STATIC.is_in(asked.words) or is_meson
    flags = build_flags.compile_flags(compiler, settings, records_options=may_be_library)
    macro = build_flags.compile_macro(compiler, settings, is_own=is_source)
    if stands_in:
        flags = [macro]
    yield "compile-line", shlex.join(flags)
    yield from (("compile-flag", flag) for flag in flags)
    yield "compile-macro", macro
    yield from (("target", str(target)) for target in chosen or [SPIR64])
    for_archives = build_flags.link_options(compiler, settings).without(*options.FINAL_LINK_OPTIONS)
    yield from (("prelink-option", word) for word in for_archives.words)
    yield from (("runtime-library", name) for name in Runtime(compiler).library_names())
    yield from (("runtime-flag", f"-isystem{each}") for each in Runtime(compiler).include_folders())
    yield "runtime-flag", "-DSYCL_DISABLE_FSYCL_SYCLHPP_WARNING"
    yield from (("consumer-flag", flag) for flag in build_flags.consumer_flags(settings.options))


def _native_record(asked: LinkOptions) -> str:
    """Return the file in the build tree that keeps what `native` was first resolved to."""
    tree = _BUILD_TREE.last(asked.words) or os.environ.get("MESON_BUILD_ROOT")
    return os.path.join(tree, "syclink-native-targets.txt") if tree else ""


def _offers(asked: LinkOptions, catalog: Catalog) -> inherited_targets.Offers:
    named = (text.rpartition("=") for text in _INHERIT.values(asked.words))
    offers = {name: set(parse_targets(targets)) for name, _, targets in named}
    return offers | inherited_targets.offers_in(catalog)
