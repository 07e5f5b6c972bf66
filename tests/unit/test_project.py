"""Keeps the docs, the layout and the versions true."""

import ast
import graphlib
import re

import pytest
from support.commands import ROOT
from syclink.linkline.options import LINK_OPTIONS
from syclink.plan.findings import KINDS

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
PACKAGE = ROOT / "python/syclink"
SOURCES = [file for file in PACKAGE.rglob("*.py") if file.parent != PACKAGE or file.stem[0] != "_"]
LAYERS = """
errors limits log patterns process scratch cache targets formats resources summary linkline driver
toolchain compile plan settings display trace progress inputs device host link frontend audit cli
""".split()


def test_every_finding_has_an_entry():
    text = (ROOT / "docs/reference/findings.md").read_text()
    assert re.findall(r"^### (\S+)", text, re.M) == list(KINDS)


def test_every_public_option_is_documented():
    text = (ROOT / "docs/reference/command-line.md").read_text()
    assert [
        option.name for option in LINK_OPTIONS if option.about and f"`{option.name}" not in text
    ] == []


def test_examples_are_the_fixtures():
    example = re.compile(r"\]\(((?:\.\./)*fixtures/[^)]*)\):\n\n```\w*\n(.*?)```", re.S)
    found = [(page, *match) for page in PAGES for match in example.findall(page.read_text())]
    assert len(found) >= 8
    for page, path, text in found:
        assert text in (page.parent / path).read_text(), f"{page.name}: {path}"


def anchors_of(page):
    """The anchors that GitHub gives a page's headings."""
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    paths = [page.relative_to(ROOT) for page in PAGES if page.name != "README.md"]
    assert [path for path in paths if f"]({path})" not in readme] == []


def test_readme_figures_are_the_measured_ones():
    rows = re.findall(r"\| [\d.]+ s \| [\d.]+ s \| \S+x", (ROOT / "README.md").read_text())
    measured = (ROOT / "docs/reference/performance.md").read_text()
    assert len(rows) == 3
    assert [row for row in rows if row.replace("*", "") not in measured] == []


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


@pytest.mark.parametrize("depth", [2, 3], ids=["subpackages", "modules"])
def test_imports_inside_a_package_form_no_circle(depth):
    def name_of(file):
        return tuple(
            part for part in file.with_suffix("").relative_to(PACKAGE).parts if part != "__init__"
        )

    modules, graph = set(map(name_of, SOURCES)), {}
    for file in SOURCES:
        for name in (tuple(each.split(".")) for each in imports_of(file.read_text())):
            module = name if name in modules else name[:-1]
            if module[:depth] != name_of(file)[:depth]:
                graph.setdefault(name_of(file)[:depth], set()).add(module[:depth])
    assert len(graph) > 50
    graphlib.TopologicalSorter(graph).prepare()


def test_architecture_lists_the_layers_in_order():
    rows = re.findall(r"^\| (`.*?`) \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    assert re.findall(r"`(\w+)", " ".join(rows)) == LAYERS


def test_architecture_names_real_files():
    named = re.findall(r"`([\w/]+\.py)`", (ROOT / "docs/architecture.md").read_text())
    assert len(named) > 15
    assert [name for name in named if not (PACKAGE / name).exists()] == []


def test_only_some_layers_know_the_compiler():
    """The others spell no compiler flag, tool or library."""
    knowledge = re.compile(r"-f\S*sycl\S*|-X\S+|llvm-\S+|icpx|(lib)?(sycl|svml|intlc)(\.so)?")
    for file in SOURCES:
        if layer_of(file) not in ("driver", "toolchain", "compile"):
            nodes = ast.walk(ast.parse(file.read_text()))
            values = (node.value for node in nodes if isinstance(node, ast.Constant))
            assert [v for v in values if isinstance(v, str) and knowledge.fullmatch(v)] == [], file


def test_planner_and_inputs_know_no_compiler_flag():
    """They treat options as opaque text, and ask `driver/backend_options.py` what those mean."""
    tables = ("driver.flag_table", "driver.device_flags", "driver.ocloc_options")
    for file in (each for each in SOURCES if layer_of(each) in ("plan", "inputs")):
        text = file.read_text()
        assert [name for name in imports_of(text) if name.startswith(tables)] == [], file
        values = (n.value for n in ast.walk(ast.parse(text)) if isinstance(n, ast.Constant))
        assert [v for v in values if re.match(r"-(march|f|X|device)", str(v))] == [], file
