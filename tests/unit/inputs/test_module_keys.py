"""The keys of what is cached about modules: summaries, converted SPIR-V and stored bitcode."""

import hashlib
import shutil
import zlib
from pathlib import Path

import pytest
from support.commands import ROOT
from support.recorded_compiler import JIT, icpx  # noqa: F401
from support.written_images import Image, device_object, spirv
from syclink import summary
from syclink.device.extraction import Extractor
from syclink.errors import InputError
from syclink.inputs.catalog import Blob
from syclink.inputs.summaries import Summaries
from syclink.plan.model import Code, Slice
from syclink.plan.request import Module
from syclink.progress import Progress
from syclink.targets.parse import parse_target
from syclink.toolchain.libraries import fallbacks
from syclink.toolchain.probe.bitcode_tools import BitcodeTools

# ruff: noqa: F811 - the fixture is imported

SAMPLES = ROOT / "tests/samples"
ONE = (SAMPLES / "icpx-2025.3/kernel-spir64.bc").read_bytes()
TWO = (SAMPLES / "icpx-2025.3/kernel-nvidia.bc").read_bytes()
MODULES = [Module(n, n, f"{n}.o", parse_target(JIT)) for n in range(4)]
FIRST, SECOND = MODULES[:2]


def new_link(icpx, *contents, deflated=False):
    """Return a link's summaries, its progress and its compiler."""
    code, progress, compiler = {}, Progress(), icpx.compiler()
    for module, content in zip(MODULES, contents, strict=False):
        Path(module.label).write_bytes(content)
        code[module] = Blob(module.label, module.label, 0, len(content), deflated=deflated)
    return Summaries(code, compiler.cache, lambda: compiler, 1, progress), progress, compiler


def upgrade(icpx):
    icpx.prints("2025.3.2 (", "2025.3.3 (")


def test_summary_is_cached_by_the_bitcode_alone(icpx):
    one, two = (new_link(icpx, each)[0].summary(FIRST) for each in (ONE, TWO))
    assert one != two
    upgrade(icpx)
    summaries, progress, _ = new_link(icpx, TWO, ONE)
    assert [summaries.summary(FIRST), summaries.summary(SECOND), progress.parsed] == [two, one, 0]
    assert summaries.content_digest(SECOND) == hashlib.sha256(ONE).hexdigest()
    assert icpx.dry_runs == []


def test_summaries_from_the_remote_cache_go_to_their_own_modules(icpx, cache, monkeypatch):
    monkeypatch.setenv("SYCLINK_REMOTE_CACHE", str(Path("remote").absolute()))
    monkeypatch.setenv("SYCLINK_REMOTE_CACHE_WRITE", "1")

    def load(contents):
        summaries, progress, compiler = new_link(icpx, *contents)
        with compiler.cache:
            summaries.load(MODULES)
        found = dict(zip(contents, map(summaries.summary, MODULES), strict=True))
        return found, progress.parsed

    others = ("icpx-2025.3/kernel-amd.bc", "icpx-2026.2/kernel.bc")
    contents = [ONE, TWO, *((SAMPLES / name).read_bytes() for name in others)]
    expected, _ = load(contents)
    shutil.rmtree(cache)
    assert load(contents[::-1]) == (expected, 0)
    monkeypatch.delenv("SYCLINK_REMOTE_CACHE")
    monkeypatch.delenv("SYCLINK_REMOTE_CACHE_WRITE")
    assert load(contents) == (expected, 0)
    shutil.rmtree(cache)
    assert load(contents) == (expected, 4)


def test_finished_images_are_summarized_from_their_table(icpx):
    summaries, *_ = new_link(icpx, device_object(Image(["_ZTS1A"])))
    assert summaries.summary(FIRST).finished


def test_librarys_module_is_decompressed(icpx):
    assert new_link(icpx, zlib.compress(ONE), deflated=True)[0].content(FIRST) == ONE


def test_module_that_changes_after_it_was_summarized(icpx):
    summaries, *_ = new_link(icpx, ONE)
    summaries.summary(FIRST)
    assert summaries.content(FIRST) == ONE
    Path(FIRST.label).write_bytes(ONE[:-1] + b"?")
    with pytest.raises(InputError, match=r"0\.o: it changed during the link"):
        summaries.content(FIRST)


def test_spirv_is_converted_again_for_other_code_or_another_compiler(icpx, monkeypatch):
    def read(code, converted):
        monkeypatch.setattr(BitcodeTools, "from_spirv", lambda *_: converted)
        summaries, *_ = new_link(icpx, code)
        return summaries.content(FIRST), summaries.summary(FIRST)

    one, two = ((each, new_link(icpx, each)[0].summary(FIRST)) for each in (ONE, TWO))
    assert read(spirv(["a"]), ONE) == one
    assert read(spirv(["a"]), TWO) == one
    assert read(spirv(["b"]), TWO) == two
    upgrade(icpx)
    assert read(spirv(["a"]), TWO) == two


@pytest.fixture
def stored(icpx, monkeypatch):
    """Returns the bitcode that a new link stores for some code. Each join has another result."""
    results = (b"joined %d" % number for number in range(100))
    monkeypatch.setattr(BitcodeTools, "join", lambda *_: next(results))
    monkeypatch.setattr("syclink.device.extraction.fallback_bitcode", lambda *_: b"")

    def stored(slices, contents=(ONE, ONE), **fields):
        summaries, _, compiler = new_link(icpx, *contents)
        code = Code(FIRST.target, tuple(slices), **fields)
        return Extractor(summaries, compiler).for_storage(code, "the device interface")

    return stored


def test_stored_bitcode_depends_on_every_byte_of_its_modules(icpx, stored):
    """The code's digest leaves out such things as source paths, which the bitcode has."""
    parts = {"slices": [Slice(FIRST, {})], "copied": (Slice(SECOND, {}),)}
    results = [stored(**parts), stored(**parts, digest="another")]
    results += [stored(**parts, contents=each) for each in ((TWO, ONE), (ONE, TWO))]
    assert stored(**parts) == results[0]
    upgrade(icpx)
    assert len({*results, stored(**parts)}) == 5


def test_module_is_stored_as_it_is_only_if_all_of_it_is_kept_unchanged(icpx, stored):
    names = sorted(new_link(icpx, ONE)[0].summary(FIRST).names(summary.GLOBAL))
    whole = Slice(FIRST, dict.fromkeys(names, ""))
    assert stored([whole]) == ONE
    others = [
        stored([Slice(FIRST, dict.fromkeys(names[1:], ""))]),
        stored([Slice(FIRST, {**whole.keep, names[0]: summary.INTERNAL})]),
        stored([whole, Slice(SECOND, {})]),
        stored([whole], copied=(Slice(SECOND, {}),)),
        stored([whole], fallbacks=("ballot",)),
    ]
    assert ONE not in others


def test_module_with_a_borrowed_body_is_not_stored_as_it_is(icpx, stored, monkeypatch):
    known = new_link(icpx, ONE)[0].summary(FIRST)
    names = sorted(known.names(summary.GLOBAL))
    borrowed = {"borrowed": known.symbols[names[0]]._replace(linkage=summary.BORROWED)}
    with_borrowed, real = known._replace(symbols=known.symbols | borrowed), Summaries.summary
    monkeypatch.setattr(Summaries, "summary", lambda *given: real(*given) and with_borrowed)
    assert stored([Slice(FIRST, dict.fromkeys(names, ""))]) != ONE


def test_fallback_is_compiled_again_for_another_symbol_target_source_or_compiler(icpx, monkeypatch):
    results = (b"compiled %d" % number for number in range(100))
    monkeypatch.setattr(fallbacks, "_compile", lambda *_: next(results))

    def bitcode(symbol="ballot", target="amd_gpu_gfx90a"):
        return fallbacks.fallback_bitcode(icpx.compiler(), symbol, parse_target(target), ".")

    found = [bitcode(), bitcode("count"), bitcode(target="amd_gpu_gfx1100")]
    assert bitcode() == found[0]
    upgrade(icpx)
    found.append(bitcode())
    monkeypatch.setattr(fallbacks, "fallback_identity", lambda: "edited")
    assert len({*found, bitcode()}) == 5
