"""Every character of every kind of literal counts in a digest."""

import random

import pytest
from support.bitcode import assemble, read_code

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


def with_literals(literals):
    text = LITERALS.replace("<size>", str(len(literals["string"].encode())))
    for place, literal in literals.items():
        text = text.replace(f"<{place}>", "".join(f"\\{byte:02X}" for byte in literal.encode()))
    return read_code(assemble(text))


def digests(code):
    return [code.settings, *(body.digest for body in code.bodies.values())]


@pytest.mark.parametrize("place", PLACES)
def test_any_change_in_a_literal_changes_a_digest(place):
    generator = random.Random(place)
    for _ in range(40):
        literals = {p: "".join(generator.choices(SNIPPETS, k=3)) for p in (*PLACES, "name")}
        before = with_literals(literals)
        name = literals["name"] + "x"
        assert list(before.bodies) == ["text", name, "f"]
        assert [body.mentions for body in before.bodies.values()] == [(), (), (name,)]
        assert (before.bodies["f"].instructions, before.bodies["f"].annotated_kernel) == (3, False)
        old = literals[place]
        at = generator.randrange(len(old))
        after = with_literals(literals | {place: f"{old[:at]}Z{old[at + 1 :]}"})
        assert digests(after) != digests(before), old
