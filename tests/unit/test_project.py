"""Keeps the docs, the layout and the versions true."""

import re

import pytest
from support.commands import ROOT
from syclink import __version__
from syclink.linkline.options import LINK_OPTIONS
from syclink.plan.findings import KINDS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LAYERS = ["targets", "formats", "linkline", "plan", "toolchain", "run", "audit", "cli"]


def test_every_finding_has_an_entry():
    assert re.findall(r"^### (\S+)", (ROOT / "docs/findings.md").read_text(), re.M) == list(KINDS)


def test_every_public_option_is_documented():
    text = (ROOT / "docs/command-line.md").read_text()
    assert [
        name for name, (_, about) in LINK_OPTIONS.items() if about and f"`{name}" not in text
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


def test_imports_point_one_way():
    for rank, layer in enumerate(LAYERS):
        for file in (ROOT / "python/syclink" / layer).glob("*.py"):
            imported = set(re.findall(r"from syclink\.(\w+)", file.read_text()))
            assert not imported & set(LAYERS[rank + 1 :]), file


def test_cmake_package_has_our_version():
    text = (ROOT / "cmake/SyclinkConfigVersion.cmake").read_text()
    assert f"set(PACKAGE_VERSION {__version__})" in text
