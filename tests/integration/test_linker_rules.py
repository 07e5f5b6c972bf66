"""The planner binds symbols that only device code has as each real linker binds host symbols."""

import random
import struct
from pathlib import Path

import pytest
from support import objects as o
from support import plans as p
from support.commands import run
from syclink.formats import elf
from syclink.formats.elf.writer import NewSection, write_object
from syclink.formats.files import View

NAMES = ["f0", "f1", "f2", "f3", "f4"]
WEAK_OBJECT = 0x21
SEEDS = 40


def draw_object(generator, number, weak_share):
    """Its functions all use the same other symbols, and their body is its number."""
    names = generator.sample(NAMES, generator.randint(1, 3))
    count = generator.randint(1, min(2, len(names)))
    makers = (p.weak if generator.random() < weak_share else p.function for _ in range(count))
    items = (
        make(n, *names[count:], body=str(number)) for make, n in zip(makers, names, strict=False)
    )
    return p.obj(f"{number}.o", *items)


def draw_line(generator, libraries):
    numbers = iter(range(10, 100))
    line = [draw_object(generator, next(numbers), 0.9) for _ in range(generator.randrange(2))]
    line += generator.sample(libraries, generator.randrange(2))
    archives = [
        p.archive(f"{n}.a", *(draw_object(generator, next(numbers), 0.7) for _ in range(3)))
        for n in range(3)
    ]
    line += generator.choice([archives, [archives[:2], archives[2]], [*archives, archives[0]]])
    generator.shuffle(line)
    main = p.obj("main.o", p.kernel("K", *generator.sample(NAMES, 2)))
    line.insert(generator.randrange(2), main)
    return line


def symbol_table(content):
    file = elf.Elf(View.of_bytes(bytes(content), ""))
    [table] = file.named(".symtab")
    names = file.content(file.section(table.link))
    for offset in range(table.offset, table.offset + table.size, elf.SYMBOL.size):
        row = list(elf.SYMBOL.unpack_from(content, offset))
        yield offset, names.string(row[0]), row


def host_object(made_up):
    """An object with the same symbols. Each definition's size tells which object it is from."""
    [(_, known)] = made_up.summaries
    defined = [name for name in known.symbols if known.defines(name)]
    flags = elf.SHF_ALLOC | elf.SHF_WRITE
    sections = [
        NewSection(".data.own", flags, bytes(128), defines=defined),
        NewSection(".data.uses", flags, points_to=[n for n in known.symbols if n not in defined]),
    ]
    content = bytearray(write_object(sections))
    for offset, name, row in symbol_table(content):
        if name in defined and name != "K":
            row[1] = WEAK_OBJECT if known.symbols[name].linkage == "weak" else row[1]
            row[5] = int(known.symbols[name].digest)
            elf.SYMBOL.pack_into(content, offset, *row)
    return bytes(content), defined


def host_archive(members):
    """An archive with a symbol index, without the cost of starting `ar`."""

    def entry(name, content):
        header = f"{name + '/':<16}{0:<12}{0:<6}{0:<6}{644:<8}{len(content):<10}`\n"
        return header.encode() + content + b"\n" * (len(content) % 2)

    body, index = b"", []
    for member in members:
        content, defined = host_object(member)
        index += [(name, len(body)) for name in defined]
        body += entry(member.label, content)

    def head(start):
        offsets = struct.pack(f">{len(index) + 1}I", len(index), *(start + at for _, at in index))
        return b"!<arch>\n" + entry("", offsets + "".join(f"{n}\0" for n, _ in index).encode())

    return head(len(head(0))) + body


def written(item):
    """Write a line's item, and return the linker's arguments for it."""
    if isinstance(item, list):
        return ["--start-group", *(word for each in item for word in written(each)), "--end-group"]
    if isinstance(item, p.Archive):
        Path(item.label).write_bytes(host_archive(item.members))
    elif isinstance(item, p.Object):
        Path(item.label).write_bytes(host_object(item)[0])
    return [item.label]


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld", "mold"])
def test_random_lines_bind_as_in_the_real_linker(linker):
    program = o.llvm_tool("ld.lld") if linker == "lld" else f"ld.{linker}"
    libraries = []
    for number, make in ((1, p.function), (2, p.weak)):
        source = p.obj("so.o", *(make(name, body=str(number)) for name in NAMES[number::2]))
        run(program, "-shared", *written(source), "-o", f"{number}.so")
        libraries.append(p.shared(f"{number}.so", source))
    compared = 0
    for seed in range(SEEDS):
        line = draw_line(random.Random(seed), libraries)
        words = [word for item in line for word in written(item)]
        if run(program, "-shared", "-zdefs", *words, "-o", "out", status=None).returncode:
            continue  # two members clash, or an archive comes too early
        table = symbol_table(Path("out").read_bytes())
        expected = {name: f"{row[5]}.o" if row[3] else ".so" for _, name, row in table}
        origins = p.link(*line, linker=linker).origins()
        del origins["K"]
        found = {
            n: ".so" if ".so" in file else file.rstrip(")")[-4:] for n, file in origins.items()
        }
        assert found == {name: expected.get(name) for name in found}, f"seed {seed}: {words}"
        compared += 1
    assert compared > SEEDS // 2
