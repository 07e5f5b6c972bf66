import itertools
import re

import pytest
from llvmlite import binding
from syclink.formats.files import View
from syclink.formats.llvm import edit
from syclink.formats.llvm.table import read_table

MODULE = """
$f = comdat any
@0 = private constant i32 7
@"<unnamed>.0" = internal global i32 8
@v = hidden addrspace(1) global ptr @a, comdat($f) #0
@llvm.used = appending global [1 x ptr] [ptr @b], section "llvm.metadata"
@a = alias i32 (), ptr @f
@b = hidden alias i32 (), ptr @a
@w = weak alias ptr, ptr addrspace(1) @v
define linkonce_odr i32 @f() comdat personality ptr @1 {
  %x = load i32, ptr @0
  ret i32 %x
}
define internal void @1() {
  ret void
}
define spir_kernel void @k() {
  call i32 @b()
  store ptr @a, ptr addrspace(1) @w
  ret void
}
attributes #0 = { "sycl-unique-id"="é" }
"""
NAMES = ["v", "a", "b", "w", "f", "k"]


def assemble(text=MODULE):
    module = binding.parse_assembly(text, binding.create_context())
    return View.of_bytes(module.as_bitcode(), "input")


def verified(content):
    module = binding.parse_bitcode(content, binding.create_context())
    module.verify()
    return str(module)


def symbols_of(content):
    return read_table(View.of_bytes(content, "edited")).symbols


def test_table():
    table = read_table(assemble())
    assert {"<unnamed>.0", "<unnamed>.0'", "<unnamed>.1"} <= table.symbols.keys()
    v, w, b = (table.symbols[name] for name in "vwb")
    assert (v.hidden, v.address_space, v.attributes) == (True, 1, {"sycl-unique-id": "é"})
    assert w == v._replace(name="w", linkage="weak", hidden=False, aliasee="v")
    assert (b.aliasee, b.is_function, b.hidden) == ("f", True, True)
    assert [name for name, each in table.symbols.items() if each.is_kernel] == ["k"]
    assert [name for name, each in table.symbols.items() if each.constant] == ["<unnamed>.0'"]


@pytest.mark.parametrize("linkage", ["", "internal", "weak_odr"])
def test_every_selection_is_valid(linkage):
    view = assemble()
    before = read_table(view).symbols
    for size in range(len(NAMES) + 1):
        for kept in itertools.combinations(NAMES, size):
            content = edit.select(view, dict.fromkeys(kept, linkage))
            text, after = verified(content), symbols_of(content)
            assert "comdat" not in text
            assert text.count("load i32, ptr @0") == bool({"a", "b", "f"}.intersection(kept))
            assert text.count("global ptr @a") == bool({"v", "w"}.intersection(kept))
            for name in NAMES:
                declared = re.search(rf"^declare .*@{name}\(|^@{name} = external", text, re.M)
                assert after[name].defined == (name in kept) == (not declared)
                expected = (linkage or before[name].linkage) if name in kept else "external"
                assert after[name].linkage == expected
                assert after[name].is_function == before[name].is_function


def test_further_aliases_name_the_heir():
    symbols = symbols_of(edit.select(assemble(), {"a": "", "b": ""}))
    assert (symbols["a"].aliasee, symbols["b"].aliasee) == ("", "a")


def test_flattening_sends_uses_to_the_aliasee():
    content = edit.finish(assemble(), {"v"}, for_backend=True)
    text = verified(content)
    assert " alias " not in text
    for part in ("call i32 @f()", "store ptr @f, ptr addrspace(1) @v", "[ptr @f]", "global ptr @f"):
        assert part in text
    assert symbols_of(content)["v"].linkage == "internal"
    assert not {"a", "b", "w"} & set(symbols_of(content))


def test_aliases_of_expressions():
    view = assemble("""
        @v = addrspace(1) global [2 x i32] zeroinitializer
        @direct = alias i32, ptr addrspace(1) @v
        @part = alias i32, getelementptr (i8, ptr addrspace(1) @v, i64 4)
        @cast = alias void (), addrspacecast (ptr @f to ptr addrspace(4))
        define void @f() { ret void }
    """)
    part, cast = (read_table(view).symbols[name] for name in ("part", "cast"))
    assert (part.aliasee, part.is_function, cast.is_function) == ("", False, True)
    text = verified(edit.select(view, {}))
    assert "@part = external addrspace(1) global i32" in text
    assert "declare void @cast() addrspace(4)" in text
    flat = edit.finish(view, (), for_backend=True)
    assert verified(flat).count(" alias ") == 2
    assert list(symbols_of(flat)) == ["v", "f", "part", "cast"]
