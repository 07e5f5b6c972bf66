"""Compiles share a prefix only if they make the same object of the same project."""

import contextlib
import json
from pathlib import Path

import pytest
from syclink.compile.unique_prefix import derive, scope_of
from syclink.driver.line import DriverLine


def plain(root, _project):
    pass


def cmake(root, project):
    lines = f"\nCMAKE_HOME_DIRECTORY:INTERNAL={root}\nCMAKE_PROJECT_NAME:STATIC={project}\n"
    (root / "build/CMakeCache.txt").write_text(lines)


def meson(root, project):
    folder = root / "build/meson-info"
    folder.mkdir(exist_ok=True)
    (folder / "intro-projectinfo.json").write_text(json.dumps({"descriptive_name": project}))
    (folder / "meson-info.json").write_text(json.dumps({"directories": {"source": str(root)}}))


def prefix(tree, checkout="a", project="demo", flags="", source="k.cpp", output="k.o"):
    root = Path(checkout).resolve()
    (root / "build").mkdir(parents=True, exist_ok=True)
    tree(root, project)
    with contextlib.chdir(root / "build"):
        return derive(DriverLine(["icpx"], flags.format(root).split()), f"../{source}", output)


@pytest.mark.parametrize("tree", [plain, cmake, meson])
def test_source_object_and_macros_each_change_the_prefix(tree):
    others = [{"source": "l.cpp"}, {"output": "l.o"}, {"flags": "-DN=1"}, {"flags": "-D N=2"}]
    assert len({prefix(tree, **each) for each in [{}, *others]}) == len(others) + 1
    assert prefix(tree) == prefix(tree, flags="-O0 -g -Wall", source="build/../k.cpp")


@pytest.mark.parametrize("tree", [cmake, meson])
def test_checkouts_of_one_project_share_a_prefix_and_two_projects_do_not(tree):
    flags = "-DDATA={0}/data -I{0}/include"
    assert prefix(tree, "a", flags=flags) == prefix(tree, "b", flags=f"{flags} -I/opt/include")
    assert prefix(tree, "a") != prefix(tree, "b", "other")
    assert prefix(tree, flags="-I{0}/single") != prefix(tree, flags="-I{0}/double")


def test_folders_are_two_projects_unless_the_user_names_one(monkeypatch):
    assert prefix(plain, "a") != prefix(plain, "b")
    assert prefix(cmake, "c", "Project") != prefix(cmake, "d", "Project")  # CMake's default name
    monkeypatch.setenv("SYCLINK_PROJECT", "demo")
    assert prefix(plain, "a") == prefix(plain, "b")


def test_new_version_of_a_meson_library_keeps_its_prefixes():
    one, other = (prefix(meson, output=f"libm.so.{each}.p/k.o") for each in ("1.2.3", "1.3.0"))
    assert one == other != prefix(meson, output="libm.so.2.0.0.p/k.o")


def test_scope_is_a_target_or_else_a_folder():
    def scope(output):
        return scope_of("a/k.cpp", f"a/build/{output}")

    assert scope("k.o") == scope("l.o") != scope("sub/k.o")
    prefix(cmake)
    one, same, other = (f"CMakeFiles/{name}.o" for name in ("a.dir/k", "a.dir/sub/l", "b.dir/k"))
    assert scope(one) == scope(same) != scope(other)
