"""Text in a literal is data: it is never taken for IR, and every change to it counts."""

import json

import pytest
from support import objects as o
from support.commands import link, output_of, run, shared

WORDS = "no common factor, too weak here, bad global id, internal private appending extern_weak"
IR_LIKE = ["; preds = %", ", !dbg !", '"sycl-module-id"="', "%struct.a.", "@name", "\n}\n#", "\0"]


def summing(text):
    """Defines sum(x), which adds a literal's characters in a way that the optimizer must keep."""
    literal = json.dumps(text).replace("\\u0000", '\\0""')
    return f"""SYCL_EXTERNAL int sum(int x) {{
      static const char text[] = {literal};
      int total = 0;
      for (unsigned i = 0; i < sizeof text; ++i) total += text[(i + x) % sizeof text];
      return SIDE(total, -1);
    }}"""


def total(text):
    return str(sum(text.encode()))


@pytest.mark.full
def test_words_of_llvm_in_a_literal_raise_no_finding():
    function = o.from_text("sum", summing(WORDS), o.JIT, "-O0")
    for inputs in ([function], shared("sum", function)):
        link(o.main(), o.caller("sum", o.JIT), *inputs, options=["--strict"])
        assert output_of() == total(WORDS)


@pytest.mark.full
def test_printf_and_assert_with_such_words():

    say = 'sycl::ext::oneapi::experimental::printf("no common factor here\\n")'
    body = f'({{ assert(x && "signal too weak here"); {say}; x; }})'
    link(o.main(), o.returning(body, "#include <cassert>", SYCL_HEADERS=1), options=["--strict"])
    assert sorted(output_of().splitlines()) == ["14", "no common factor here"]


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("start", IR_LIKE)
def test_edit_to_a_literal_reaches_the_unit_and_the_guard(start):
    before, after = (f'n=%d{start}{end}"' for end in "12")
    caller = o.caller("sum", o.JIT)
    link(o.main(), caller, *shared("sum", o.from_text("sum", summing(before))))
    assert output_of() == total(before)
    library = shared("sum", o.from_text("sum", summing(after)))
    assert "undefined symbol: __syclink_guard__Z3sumi" in run("./app", status="failure").stderr
    link(o.main(), caller, *library)
    assert output_of() == total(after)
