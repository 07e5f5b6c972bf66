"""An input that changes during a link could give the host and the device different code."""

import os
import shutil
from pathlib import Path

import pytest
from support.commands import ROOT, run
from support.recorded_compiler import rewrite
from syclink.errors import InputError
from syclink.inputs.catalog import Catalog
from syclink.linkline.ld import LdLine

STORED = ROOT / "tests/stored"
FILES = {"a.o": "options-1.o", "lib.a": "prelinked-2.a", "lib.so": "mark-1.so"}


def catalog_of(*names):
    for name, stored in FILES.items():
        shutil.copyfile(STORED / stored, name)
    return Catalog(LdLine(names).inputs())


@pytest.mark.parametrize("name", FILES)
def test_input_rewritten_with_the_same_size_and_time(name):
    catalog = catalog_of(*FILES)
    catalog.require_unchanged()
    rewrite(name, Path(name).read_bytes()[::-1])
    with pytest.raises(InputError, match=f"^{name}: it changed during the link"):
        catalog.require_unchanged()


def test_member_of_a_thin_archive():
    catalog_of()
    run("ar", "qcT", "thin.a", "a.o")
    catalog = catalog_of("thin.a")
    os.utime("a.o", (0, 0))
    with pytest.raises(InputError, match=r"a\.o: it changed"):
        catalog.require_unchanged()


@pytest.mark.parametrize("change", [lambda: os.link("a.o", "b.o"), lambda: os.chmod("a.o", 0o700)])
def test_new_hard_link_or_mode_is_no_change(change):
    catalog = catalog_of("a.o")
    rewrite("a.o", Path("a.o").read_bytes())  # so that ctime is sure to differ
    change()
    catalog.require_unchanged()
    os.utime("a.o", (0, 0))
    with pytest.raises(InputError):
        catalog.require_unchanged()


@pytest.mark.parametrize("how", ["longer", "replaced"])
def test_new_mode_does_not_hide_a_change(how):
    catalog = catalog_of("a.o")
    if how == "longer":
        rewrite("a.o", Path("a.o").read_bytes() + b"\0")
    else:
        os.replace(shutil.copy2("a.o", "new.o"), "a.o")
    os.chmod("a.o", 0o700)
    with pytest.raises(InputError, match="it changed"):
        catalog.require_unchanged()
