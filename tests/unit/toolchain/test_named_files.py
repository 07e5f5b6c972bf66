from pathlib import Path

import pytest
from syclink.errors import SyclinkError
from syclink.toolchain.identity.named_files import files_named_by


@pytest.mark.parametrize(
    ("option", "name"),
    [
        ("file", "file"),
        ("a file", "a file"),
        ("-x 'a file' -y", "a file"),
        ("@file", "file"),
        ("-Tfile", "file"),
        ("--script=file", "file"),
        ("--script=a=b,c", "a=b,c"),
        ("a=b,c", "a=b,c"),
        ("-Wl,file,-x", "file"),
    ],
)
def test_any_part_of_an_option_may_name_a_file(option, name):
    assert files_named_by([option]) == []
    Path(name).touch()
    Path("unnamed").touch()
    assert files_named_by([option]) == [name]


def test_only_response_files_are_followed():
    files = {"outer": "@inner,plain", "inner": "-x=deep @outer", "plain": "unread"}
    for name in (*files, "deep", "unread"):
        Path(name).write_text(files.get(name, ""))
    assert sorted(files_named_by(["@outer"])) == ["deep", "inner", "outer", "plain"]


def test_response_files_cannot_nest_without_end():
    for depth in range(200):
        Path(f"f{depth}").write_text(f"@f{depth + 1}")
    with pytest.raises(SyclinkError, match="response files"):
        files_named_by(["@f0"])


def test_libraries_in_a_linkers_folder_count():
    Path("a[1]/libfolder").mkdir(parents=True)
    for name in ("libz.a", "liba.so", "libm.a", "notes"):
        Path("a[1]", name).touch()
    assert files_named_by(["-La[1]"]) == ["a[1]/liba.so", "a[1]/libm.a", "a[1]/libz.a"]
    assert files_named_by(["-Ia[1]"]) == []
