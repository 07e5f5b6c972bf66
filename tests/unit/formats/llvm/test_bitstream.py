import random

import pytest
from llvmlite import binding
from syclink.formats.files import View
from syclink.formats.llvm.bitstream import BLOCK, Block, DamageError, Stream, Writer
from syclink.formats.llvm.table import read_table


@pytest.mark.parametrize("seed", range(5))
def test_what_is_written_is_read(seed):
    """Some records are longer than the reader's window."""
    generator = random.Random(seed)
    width = generator.randrange(2, 8)
    writer, expected = Writer(width), []
    for _ in range(300):
        if generator.random() < 0.1:
            writer.block(9, 2, Writer(2).end_block())
            expected.append((BLOCK, []))
            continue
        count = generator.choices((0, 3, 40, 6000), (20, 60, 20, 1))[0]
        operands = [generator.getrandbits(generator.choice((4, 9, 64))) for _ in range(count)]
        expected.append((generator.randrange(100), operands))
        writer.record(*expected[-1])
    file = Writer()
    file.block(8, width, writer.end_block())
    stream = Stream(file.end_stream())
    [block] = stream.blocks()
    records = [
        (code, stream.records(Block(*operands)) if code == BLOCK else operands)
        for code, operands in stream.records(block)
    ]
    assert records == expected


def test_a_block_that_ends_before_its_length_says_is_refused():
    file = Writer()
    file.block(8, 2, Writer(2).end_block() + bytes(4))
    stream = Stream(file.end_stream())
    with pytest.raises(DamageError, match="too early"):
        stream.records(stream.blocks()[0])


def test_a_large_module_that_llvm_wrote():
    names = [f"{'long_name_' * (number % 30)}{number}" for number in range(3000)]
    text = "".join(f'@"v{n}" = global i8 0\ndeclare void @"f{n}"() "key"="{n}"\n' for n in names)
    content = binding.parse_assembly(text, binding.create_context()).as_bitcode()
    symbols = read_table(View.of_bytes(content, "input")).symbols
    assert list(symbols) == [kind + name for kind in "vf" for name in names]
    assert [symbols[f"f{name}"].attributes["key"] for name in names] == names
