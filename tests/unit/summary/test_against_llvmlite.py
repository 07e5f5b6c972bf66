"""Random edits to real modules: one that changes llvmlite's IR for a symbol changes its digest."""

import random
import re

import pytest
from support.bitcode import assemble, read_code, sample
from support.fuzzing import ROUNDS
from support.textual_ir import describe_symbols, print_module

ALTERNATIVES = [
    *("add sub mul and or xor shl lshr ashr sdiv srem urem", "fadd fsub fmul fdiv", "sext zext"),
    *("eq ne slt sgt ult ugt", "olt ogt oeq une", "nsw nuw", "fast nnan reassoc nsz arcp afn"),
    *("seq_cst acquire release monotonic acq_rel", "i8 i16 i32 i64", "half float double"),
    *("poison undef null zeroinitializer", "noundef nonnull signext inreg", "tail notail"),
    *("nounwind noinline cold convergent norecurse", "constant global", "true false"),
]
REMOVABLE = r"\b(?:nsw|nuw|inbounds|tail|noundef|fast|spir_func|nounwind|disjoint) |, !\S+ !\d+"


def edit(text, generator):
    """Change one token: a number, a keyword, a character of a string, or what is referred to."""
    words = generator.choice(ALTERNATIVES).split()
    pattern, replace = generator.choice(
        [
            (r"(?<=[ (])\d+\b", lambda old: str(generator.choice((int(old) + 1, 2 * int(old))))),
            (rf"\b(?:{'|'.join(words)})\b", lambda _: generator.choice(words)),
            (REMOVABLE, lambda _: ""),
            (r'(?<=[!c=]")[^"\\]', lambda _: "Z"),
            *((use, None) for use in (r" %\d+(?! =)\b", r" @[\w.]+", r" #\d+", r" !\d+")),
        ]
    )
    matches = list(re.finditer(pattern, text))
    if not matches:
        return text
    at = generator.randrange(len(matches))
    near = generator.choice(matches[max(0, at - 6) : at + 6])
    new = replace(matches[at][0]) if replace else near[0]
    return text[: matches[at].start()] + new + text[matches[at].end() :]


@pytest.mark.parametrize("target", ["spir64", "nvidia", "amd"])
@pytest.mark.parametrize("name", ["plain", "kernel"])
def test_digest_changes_when_the_ir_does(name, target):
    text = print_module(sample(f"{name}-{target}", "icpx-2025.3"))
    original = assemble(text)
    old_ir, old_bodies = describe_symbols(original), read_code(original).bodies
    generator, changes = random.Random(name + target), 0
    for number in range(ROUNDS // 4):
        try:
            edited = assemble(edit(text, generator), verify=True)
        except RuntimeError:
            continue
        new_ir, new_bodies = describe_symbols(edited), read_code(edited).bodies
        for symbol in old_ir.keys() & new_ir.keys() & old_bodies.keys() & new_bodies.keys():
            old, new = old_bodies[symbol], new_bodies[symbol]
            if old_ir[symbol].text != new_ir[symbol].text:
                assert (old.digest, old.mentions) != (new.digest, new.mentions), (number, symbol)
                changes += 1
    assert changes > ROUNDS // 20
