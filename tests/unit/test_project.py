"""Keeps the docs, the layout and the versions true."""

import ast
import re

import pytest
from support.commands import ROOT
from syclink import __version__
from syclink.linkline.options import LINK_OPTIONS
from syclink.plan.findings import KINDS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PACKAGE = ROOT / "python/syclink"
SOURCES = [
    file for file in PACKAGE.rglob("*.py") if file.name not in ("__init__.py", "__main__.py")
]
LAYERS = """
errors limits log process scratch cache targets formats linkline plan toolchain settings display
trace progress inputs device host link frontend audit cli
""".split()


def test_every_finding_has_an_entry():
    assert re.findall(r"^### (\S+)", (ROOT / "docs/findings.md").read_text(), re.M) == list(KINDS)


def test_every_public_option_is_documented():
    text = (ROOT / "docs/command-line.md").read_text()
    assert [
        option.name for option in LINK_OPTIONS if option.about and f"`{option.name}" not in text
    ] == []


def test_examples_are_the_fixtures():
    example = re.compile(r"\]\(((?:\.\./)?fixtures/[^)]*)\):\n\n```\w*\n(.*?)```", re.S)
    found = [(page, *match) for page in PAGES for match in example.findall(page.read_text())]
    assert len(found) >= 8
    for page, path, text in found:
        assert text in (page.parent / path).read_text(), f"{page.name}: {path}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    paths = re.findall(r"\]\((?!https?:|#)([^)#]*)", page.read_text())
    assert [path for path in paths if not (page.parent / path).exists()] == []


def imports_of(text):
    """Our own modules that a source imports, however it spells that, less `syclink.`."""
    found = set()
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "relative imports hide their layer"
            found |= {f"{node.module}.{alias.name}" for alias in node.names}
    ours = (name.removeprefix("syclink.") for name in found if name.startswith("syclink."))
    return set(ours) - {"__version__"}


def layer_of(file):
    return file.relative_to(PACKAGE).parts[0].removesuffix(".py")


def test_every_spelling_of_an_import_is_seen():
    text = "import syclink.a.b\nfrom syclink import c\ndef f():\n from syclink.d import e"
    assert imports_of(text) == {"a.b", "c", "d.e"}


def test_imports_point_one_way():
    for file in SOURCES:
        imported = {name.partition(".")[0] for name in imports_of(file.read_text())}
        assert imported <= set(LAYERS[: LAYERS.index(layer_of(file)) + 1]), file


def test_architecture_lists_the_layers_in_order():
    rows = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    assert re.findall(r"`(\w+)", " ".join(rows)) == LAYERS


def test_architecture_names_real_files():
    named = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/architecture.md").read_text())
    assert len(named) > 15
    assert [name for name in named if not (PACKAGE / name).exists()] == []


def test_only_toolchain_knows_the_compiler():
    """Other layers go through its interface, and spell no compiler flag, tool or library."""
    public = ("compiler", "discovery", "driver_line", "driver_options", "device_flags")
    public += (
        "runtime_names",
        "supplied",
        "linker_wrapper",
        "private_names",
        "integration_header",
        "compile_line",
        "launched_jobs",
    )
    public = tuple(f"toolchain.{name}" for name in public)
    knowledge = re.compile(r"-f\S*sycl\S*|-X\S+|llvm-\S+|icpx|(lib)?(sycl|svml|intlc)(\.so)?")
    for file in (file for file in SOURCES if layer_of(file) != "toolchain"):
        text = file.read_text()
        imported = (name for name in imports_of(text) if name.startswith("toolchain."))
        assert [name for name in imported if not name.startswith(public)] == [], file
        values = (n.value for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Constant))
        assert [v for v in values if isinstance(v, str) and knowledge.fullmatch(v)] == [], file


def test_cmake_package_has_our_version():
    text = (ROOT / "cmake/SyclinkConfigVersion.cmake").read_text()
    assert f"set(PACKAGE_VERSION {__version__})" in text
