import random

import pytest
from llvmlite import binding
from support.bitcode import assemble, read_direct
from syclink.formats.files import View
from syclink.formats.llvm.table import read_table
from syclink.summary import printed

LITERALS = """
module asm "<module assembly>"
%"<type>x" = type { i32 }
@text = constant [<size> x i8] c"<string>"
@"<name>x" = global i32 0, section "<section>"
define void @f(ptr %p) #0 {
  call void asm "<assembly>", ""()
  %v = load %"<type>x", ptr @"<name>x", !note !0
  ret void
}
attributes #0 = { "<key>x"="a" "k"="<value>" }
!0 = !{!"<metadata>"}
"""
PLACES = ["string", "section", "assembly", "key", "value", "metadata", "type", "module assembly"]
SNIPPETS = [
    *("; preds = %1", ", !dbg !3", " !srcloc !0", "\n    #dbg_value(", '"sycl-module-id"="a"'),
    *("\n}", "\ndefine void @g() {", "@f", "@text", "!0", "#0", '"', "\\", "\\22", "%struct.A.1"),
    *(" internal ", " weak ", " comdat", "hidden ", " ptx_kernel ", '!"kernel", i32 1', " = ", "é"),
]


def read(text):
    context = binding.create_context()
    content = binding.parse_assembly(text, context).as_bitcode()
    module = binding.parse_bitcode(content, binding.create_context())
    return printed.read_code(str(module), read_table(View.of_bytes(content, "input")))


def with_literals(literals, read):
    text = LITERALS.replace("<size>", str(len(literals["string"].encode())))
    for place, literal in literals.items():
        text = text.replace(f"<{place}>", "".join(f"\\{byte:02X}" for byte in literal.encode()))
    return read(text)


def digests(code):
    return [code.settings, *(body.digest for body in code.bodies.values())]


def read_without_llvm(text):
    return read_direct(assemble(text))


@pytest.mark.parametrize("reader", [read, read_without_llvm])
@pytest.mark.parametrize("place", PLACES)
def test_any_change_in_a_literal_changes_a_digest(place, reader):
    generator = random.Random(place)
    for _ in range(40):
        literals = {p: "".join(generator.choices(SNIPPETS, k=3)) for p in (*PLACES, "name")}
        literals["key"] = literals["key"].replace('"', "").replace("\n", "")
        before = with_literals(literals, reader)
        name = literals["name"] + "x"
        assert list(before.bodies) == ["text", name, "f"]
        assert [body.mentions for body in before.bodies.values()] == [(), (), (name,)]
        assert (before.bodies["f"].instructions, before.bodies["f"].annotated_kernel) == (3, False)
        old = literals[place]
        at = generator.randrange(len(old))
        after = with_literals(literals | {place: f"{old[:at]}Z{old[at + 1 :]}"}, reader)
        assert digests(after) != digests(before), old


@pytest.mark.parametrize("key", [r"a\22b", r"a\0Ab"])
def test_a_key_that_llvm_prints_raw_is_refused(key):
    with pytest.raises(ValueError, match="key"):
        read(f'declare void @f(i32 "{key}")')


def test_text_of_another_module_is_refused():
    content = binding.parse_assembly("declare void @f()").as_bitcode()
    with pytest.raises(ValueError, match="f is not in"):
        printed.read_code("declare void @g()", read_table(View.of_bytes(content, "input")))
