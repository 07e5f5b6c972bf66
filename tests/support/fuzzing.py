"""Damages copies of real files."""

import os

ROUNDS = int(os.environ["FUZZ_ROUNDS"])  # conftest.py gives each tier a default


def damage(content, generator):
    """Cut the content short, or overwrite a few places, mostly near the ends, where tables are."""
    data = bytearray(content)
    if generator.random() < 0.1:
        return data[: generator.randrange(len(data))]
    for _ in range(generator.choice((1, 2, 8, 40))):
        near = generator.randrange(min(len(data), generator.choice((100, 3000, len(data)))))
        place = generator.choice((near, len(data) - 1 - near))
        patch = generator.choice((generator.randbytes(1), b"\0", b"\xff" * 8, b"\0" * 8))
        data[place : place + len(patch)] = patch[: len(data) - place]
    return data
