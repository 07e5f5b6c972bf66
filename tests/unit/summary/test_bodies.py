"""The reader of code, on modules that are written to reach each of its cases."""

import re

import pytest
from support.bitcode import assemble, changed, read_code, rewritten, summary_of
from support.textual_ir import describe_symbols
from syclink.errors import InputError
from syclink.formats.llvm import module as layout
from syclink.formats.llvm.bitstream import BLOCK

SYMBOLS = """
@a = global i32 0
@b = global i32 0
declare void @take(ptr)
declare void @any(...)
declare i1 @llvm.type.test(ptr, metadata)
define spir_kernel void @kernel() { ret void }
"""
# Each of these is in a function with the arguments (ptr %p, i64 %n, i1 %c, <2 x ptr> %v).
USES = [
    "%x = add <nsw|nuw> i64 %n, ptrtoint (ptr @a to i64)",
    "%x = <add|sub> i64 ptrtoint (ptr @a to i64), %n",
    "%x = addrspacecast ptr @a to ptr addrspace(<1|4>)",
    "%x = extractelement <2 x ptr> <ptr @a, ptr null>, i64 <0|1>",
    "%x = extractelement <2 x ptr> %v, i64 <add|sub> (i64 ptrtoint (ptr @a to i64), i64 1)",
    "%x = insertelement <2 x ptr> %v, ptr @a, i64 <%n|1>",
    "%x = shufflevector <2 x ptr> %v, <2 x ptr> <ptr @a, ptr null>, <2 x i32> <i32 0, i32 <1|2>>",
    "br i1 trunc (i64 ptrtoint (ptr @a to i64) to i1), label %l, label <%l|%m>\nl: br label %m\nm:",
    "switch i64 ptrtoint (ptr @a to i64), label %l [i64 <1|2>, label %l]\nl:",
    "br label %l\nl: %x = phi ptr [@a, %0], [<%x|%y>, %l]\n%y = freeze ptr %x\nbr label %l\nm:",
    "br label %m\nl: store ptr <%y|%z>, ptr @a\nret void\nm: %y = freeze ptr %p\n"
    "%z = freeze ptr %p\nbr label %l\ne:",
    "%x = alloca <i8|i16>, i64 ptrtoint (ptr @a to i64), align 4",
    "%x = load <|volatile> i32, ptr @a",
    "%x = load i32, ptr @a, !range !{i32 0, i32 <4|5>}",
    "%x = load i32, ptr %p, !<one|two> !{!{ptr @a}}",
    "%x = va_arg ptr @a, <i32|i64>",
    "%x = extractvalue {ptr, ptr} {ptr @a, ptr null}, <0|1>",
    "%x = insertvalue {ptr, ptr} <poison|undef>, ptr @a, 1",
    "%x = icmp <eq|ne> ptr %p, @a",
    "%x = select i1 %c, ptr <%p|null>, ptr @a",
    'fence syncscope("<one|two>") acquire\nstore i8 0, ptr @a',
    "%x = load atomic i32, ptr @a <acquire|seq_cst>, align 4",
    "%x = getelementptr <|inbounds> i8, ptr @a, i64 %n",
    "store ptr getelementptr (i8, ptr @a, i64 <4|8>), ptr %p",
    "store ptr getelementptr inrange(0, <4|8>) (i8, ptr @a, i64 4), ptr %p",
    'store atomic ptr @a, ptr %p syncscope("<one|two>") release, align 8',
    "%x = cmpxchg <|weak> ptr %p, ptr null, ptr @a seq_cst monotonic",
    "%x = fneg <|fast> double bitcast (i64 ptrtoint (ptr @a to i64) to double)",
    "%x = atomicrmw xchg ptr %p, ptr @a <acquire|release>",
    "call void @take(ptr byval(<i8|i16>) @a)",
    "call void (...) @any(i32 <1|2>, ptr @a)",
    'call void %p() ["<one|two>"(ptr @a)]',
    'call void %p() ["tag"(metadata !"<one|two>", ptr @a)]',
    "%x = call <nnan|fast> float @a(ptr %p)",
    "%x = call range(i32 0, <4|5>) i32 @a()",
    'call void %p(target("image", <i8|i16>, 1) poison, ptr @a)',
    '%x = call i1 @llvm.type.test(ptr %p, metadata !{ptr @a, !"<one|two>"})',
    'call void asm "<one|two>", "r"(ptr @a)',
]
DEFINITIONS = [
    *(f"define void @f(ptr %p, i64 %n, i1 %c, <2 x ptr> %v) {{\n{u}\nret void\n}}" for u in USES),
    "define <|noundef> ptr @f() { ret ptr @a }",
    "define void @f() <prefix|prologue> ptr @a { ret void }",
    'define void @f() "k"="<1|2>" personality ptr @a { ret void }',
    "define void @f() !note !{ptr @a, i32 <1|2>} { ret void }",
    "declare void @f()\n!notes = !{!0}\n!0 = !{ptr @f, ptr @a, i32 <1|2>}",
    '@f = global [1 x {ptr}] [{ptr} {ptr @a}], section "<one|two>"',
    "@f = <global|constant> i32 0, !note !{ptr @a}",
    "@f = alias i8, getelementptr (i8, ptr @a, i64 <1|2>)",
]
CHOICE = re.compile(r"<([\w%]*)\|([\w%]*)>")
# These move every kind of ID.
AHEAD = """
%other = type { half, [3 x i16] }
@other = global %other { half 1.0, [3 x i16] [i16 1, i16 2, i16 3] }, section "two", !two !{i8 9}
define void @ahead(i16 signext %x) cold {
  fence syncscope("ahead") release
  call void @ahead(i16 7) ["ahead"()]
  ret void
}
"""
MODULE = f"""{SYMBOLS}
$f = comdat any
@list = global [1 x ptr] [ptr @a]
define void @f(i1 %c) comdat {{
  %x = load i32, ptr @a
  store i32 7, ptr @b
  br i1 %c, label %end, label %end
end:
  call void @take(ptr nonnull @kernel)
  ret void
}}
"""
LOAD, STORE, BRANCH, CALL, RETURN, BLOCK_COUNT = 20, 44, 11, 34, 10, 1
INTEGER, AGGREGATE, ARRAY = 4, 7, 11
BODY, CONSTANTS, TYPES = layout.FUNCTION_BODY, layout.CONSTANTS, layout.TYPES


@pytest.mark.parametrize("text", DEFINITIONS, ids=lambda text: CHOICE.search(text)[0])
def test_each_use_is_a_mention_and_each_detail_is_in_the_digest(text):
    one, two = (SYMBOLS + CHOICE.sub(side, text) for side in (r"\1", r"\2"))
    body = read_code(assemble(one)).bodies["f"]
    assert "a" in body.mentions
    if text.startswith("define"):
        expected = describe_symbols(assemble(one))["f"]
        assert (set(body.mentions), body.instructions) == expected[1:]
    assert read_code(assemble(two)).bodies["f"].digest != body.digest
    assert read_code(assemble(AHEAD + one)).bodies["f"] == body


def test_what_digests_leave_out():
    text = """
        %T = type { i32 }
        @a = global i32 0
        define void @f() "sycl-module-id"="one.cpp" {
          %x = load %T, ptr @a, !srcloc !{i32 1}
          ret void
        }
    """
    before = read_code(assemble(text)).bodies["f"]
    for old, new in (("one.cpp", "two.cpp"), ("i32 1", "i32 2"), ("%T", "%T.7")):
        assert read_code(assemble(text.replace(old, new))).bodies["f"] == before
    for old, new in (("define", "define weak_odr"), ("%x", "%y"), ("@f()", "@f() unnamed_addr")):
        after = read_code(assemble(text.replace(old, new))).bodies["f"]
        assert (after.digest, after.spelling != before.spelling) == (before.digest, True)
    assert read_code(assemble(text.replace("@a", "@b"))).bodies["f"] == before._replace(
        mentions=("b",)
    )


def test_settings():
    texts = ["", 'target triple = "spir64"', 'module asm "x"', "!n = !{!0}\n!0 = !{i32 1}"]
    assert len({read_code(assemble(text + SYMBOLS)).settings for text in texts}) == len(texts)


def edited(block, code, change, text=MODULE):
    """The module with the last such record of each such block replaced."""

    def apply(identifier, records):
        places = [at for at, record in enumerate(records) if record[0] == code]
        if identifier == block and places:
            records[places[-1] : places[-1] + 1] = change(records[places[-1]][1])

    return rewritten(assemble(text), apply)


def test_rewriting_alone_changes_nothing():
    assert read_code(edited(BODY, LOAD, lambda o: [(LOAD, o)])) == read_code(assemble(MODULE))


OPAQUE = {
    "instruction": (BODY, STORE, lambda o: [(90, o)]),
    "operand": (BODY, STORE, lambda o: [(STORE, [*o, 1])]),
    "constant": (CONSTANTS, INTEGER, lambda o: [(90, o)]),
    "field": (layout.MODULE, layout.FUNCTION, lambda o: [(layout.FUNCTION, [*o, 0, 0, 1])]),
}
INEXACT = {
    "type": (TYPES, 7, lambda o: [(90, o)]),
    "attribute": (layout.ATTRIBUTE_GROUPS, 3, lambda o: [(3, [*o, 90, 1])]),
}


@pytest.mark.parametrize("what", OPAQUE | INEXACT)
def test_digest_of_what_is_not_understood_covers_the_module(what):
    change = (OPAQUE | INEXACT)[what]
    code = read_code(edited(*change))
    assert "f" in changed(code, read_code(edited(*change, text=AHEAD + MODULE)))
    assert code.bodies["list"].mentions == ("a",)
    if what in OPAQUE:
        assert code.bodies["f"].opaque
    else:
        assert (code.bodies["f"].opaque, code.bodies["f"].mentions) == (
            False,
            ("a", "b", "take", "kernel"),
        )


def with_unknown_record(text=MODULE, code=90, value=1):
    return edited(layout.MODULE, layout.VERSION, lambda o: [(1, o), (code, [value])], text)


def test_unknown_record_of_the_module_changes_only_its_settings():
    plain, one, two = map(
        read_code, (assemble(MODULE), with_unknown_record(), with_unknown_record(value=2))
    )
    assert plain.bodies == one.bodies
    assert len({plain.settings, one.settings, two.settings}) == 3


@pytest.mark.parametrize("code", [20, 21])
def test_list_of_guids_changes_nothing(code):
    assert read_code(with_unknown_record(code=code)) == read_code(assemble(MODULE))


def test_unknown_record_that_defines_a_value_makes_every_definition_opaque():
    text = "@last = external global i8\n@v = external global i8\n" + MODULE
    hidden = edited(layout.MODULE, layout.VARIABLE, lambda o: [(90, o)], text)
    assert summary_of(hidden).opaque == ("a", "b", "kernel", "f")


def test_string_attributes_are_found_behind_an_unknown_encoding():
    text = 'define void @f() cold "indirectly-callable" "sycl-module-id"="a.cpp" { ret void }'
    view = edited(layout.ATTRIBUTE_GROUPS, 3, lambda o: [(3, [*o[:4], 90, 3, 4, 0, *o[4:]])], text)
    symbol = summary_of(view).symbols["f"]
    assert (symbol.source, symbol.indirect, symbol.marked) == ("a.cpp", True, True)


@pytest.mark.parametrize(("comdat", "expected"), [("comdat", "weak"), ("", "external")])
def test_unknown_linkage(comdat, expected):
    text = f"$f = comdat any\ndefine void @f() {comdat} {{ ret void }}"
    change = with_operand(layout.FUNCTION, layout.LINKAGE, 90)
    view = edited(layout.MODULE, layout.FUNCTION, change, text)
    assert summary_of(view).symbols["f"].linkage == expected


def test_kernel_that_is_not_understood_is_never_taken_for_equal():
    text = """
        define internal void @f(ptr %p) { indirectbr ptr %p, [label %l]  l: ret void }
        define spir_kernel void @opaque(ptr %p) { call void @f(ptr %p)  ret void }
        define spir_kernel void @plain() { ret void }
    """
    one, two = (summary_of(assemble(each)).kernels for each in (text, AHEAD + text))
    assert one["plain"] == two["plain"]
    assert one["opaque"].digest != two["opaque"].digest
    assert one["opaque"].nameless != two["opaque"].nameless


def with_operand(code, place, value):
    return lambda o: [(code, [*o[:place], value, *o[place + 1 :]])]


DAMAGE = {
    "value": (BODY, BRANCH, with_operand(BRANCH, 2, 5000)),
    "later value": (BODY, BRANCH, with_operand(BRANCH, 2, 2**32 - 9)),
    "type": (BODY, LOAD, with_operand(LOAD, 1, 500)),
    "block": (BODY, BRANCH, with_operand(BRANCH, 0, 2)),
    "attributes": (BODY, CALL, with_operand(CALL, 0, 500)),
    "few operands": (BODY, STORE, lambda o: [(STORE, o[:-1])]),
    "few arguments": (BODY, CALL, lambda o: [(CALL, o[:-1])]),
    "retired code": (BODY, STORE, lambda o: [(24, o)]),
    "no terminator": (BODY, RETURN, lambda o: []),
    "no block count": (BODY, BLOCK_COUNT, lambda o: []),
    "element": (CONSTANTS, AGGREGATE, with_operand(AGGREGATE, 0, 500)),
    "constant's type": (CONSTANTS, layout.SET_TYPE, with_operand(layout.SET_TYPE, 0, 500)),
    "element type": (TYPES, ARRAY, with_operand(ARRAY, 1, 500)),
    "lost type": (TYPES, ARRAY, lambda o: []),
    "initializer": (layout.MODULE, layout.VARIABLE, with_operand(layout.VARIABLE, 4, 500)),
    "initializer's type": (layout.MODULE, layout.VARIABLE, with_operand(layout.VARIABLE, 2, 0)),
    "metadata kind": (layout.METADATA_KINDS, 6, with_operand(6, 0, 0)),
    "comdat": (layout.MODULE, layout.COMDAT, lambda o: []),
}


@pytest.mark.parametrize("what", DAMAGE)
def test_damage_is_refused(what):
    view = edited(*DAMAGE[what])
    with pytest.raises(InputError, match=r"^input: truncated or corrupt"):
        read_code(view)


def test_a_lost_body_is_refused():
    def drop(identifier, records):
        records[:] = [each for each in records if (each[0], each[1][:1]) != (BLOCK, [BODY])]

    with pytest.raises(InputError, match=r"^input"):
        read_code(rewritten(assemble(MODULE), drop))
