"""A trial run's results are those of the machine code that LLVM makes of the same kernel."""

import ctypes
import random

import pytest
from llvmlite import binding
from support.bitcode import assemble, summary_of
from support.fuzzing import ROUNDS
from syclink.summary.results import differ, initial_word

OPERATIONS = "add sub mul sdiv udiv srem urem shl lshr ashr and or xor".split()
PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge".split()


def results_of(body):
    text = f"define spir_kernel void @K(ptr %p) {{\n{body}\nret void\n}}\ndeclare void @f()"
    return summary_of(assemble(text)).kernels["K"].results


def draw_body(dice):
    """Arithmetic that is always defined: divisors and shifts are small constants."""
    lines = ["%v0 = load i32, ptr %p"]
    for at in range(1, dice.randint(2, 7)):
        left, right = (f"%v{dice.randrange(at)}" for _ in range(2))
        operation = dice.choice(OPERATIONS)
        if dice.random() < 0.25:
            lines.append(f"%c{at} = icmp {dice.choice(PREDICATES)} i32 {left}, {right}")
            lines.append(f"%v{at} = select i1 %c{at}, i32 {left}, i32 {dice.randint(-9, 9)}")
        elif operation[1:] in ("div", "rem") or "sh" in operation:
            lines.append(f"%v{at} = {operation} i32 {left}, {dice.randint(1, 9)}")
        else:
            right = dice.choice((right, dice.randint(-5000, 5000)))
            lines.append(f"%v{at} = {operation} i32 {left}, {right}")
    return "\n".join([*lines, f"store i32 %v{at}, ptr %p"])


def test_known_results_are_what_the_processor_computes():
    bodies = [draw_body(random.Random(seed)) for seed in range(ROUNDS)]
    text = "".join(
        f"define void @k{n}(ptr %p) {{\n{b}\nret void }}\n" for n, b in enumerate(bodies)
    )
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_default_triple().create_target_machine(opt=0)
    engine = binding.create_mcjit_compiler(binding.parse_assembly(text), machine)
    known = 0
    for number, body in enumerate(bodies):
        [(address, value)] = (results_of(body) or {"0": None}).items()
        if value is not None:
            cell = ctypes.c_uint32(initial_word(int(address, 16)))
            call = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(
                engine.get_function_address(f"k{number}")
            )
            call(ctypes.addressof(cell))
            assert cell.value == value, body
            known += 1
    assert known > len(bodies) / 2


def test_made_up_values_never_change():
    """Stored fingerprints hold results."""
    assert results_of("%v = load i32, ptr %p\n%w = add i32 %v, 1\nstore i32 %w, ptr %p") == {
        "1cd400003da8": 170
    }


@pytest.mark.parametrize(
    "body",
    [
        "call void @f()",
        "br label %again\nagain:\nbr i1 true, label %again, label %end\nend:",
        "%v = load i32, ptr %p\n%w = mul i32 %v, 2000000000\nstore i32 %w, ptr %p",
        "store i8 1, ptr %p",
    ],
    ids=["call", "endless loop", "overflow", "one byte"],
)
def test_kernel_whose_effect_is_not_followed_has_no_results(body):
    assert results_of(body) is None


def test_fast_math_changes_no_result():
    def scaled(step):
        return results_of(f"%v = load float, ptr %p\n%w = {step}\nstore float %w, ptr %p")

    third = scaled("fdiv float %v, 3.0")
    assert not differ(third, scaled("fmul fast float %v, 0x3FD5555560000000"))
    assert differ(third, scaled("fmul float %v, 0.5"))
