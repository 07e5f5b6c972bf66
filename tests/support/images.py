"""Looks inside GPU images with other code than the product's."""

import io

from elftools.elf.elffile import ELFFile

from support.commands import images_of


def machine_code_symbols(file, target):
    """Defined and undefined symbols of the cubins or code objects in a file's images."""
    defined, undefined = set(), set()
    for image in images_of(file, target):
        code = ELFFile(io.BytesIO(image[image.index(b"\x7fELF") :]))
        for symbol in code.get_section_by_name(".symtab").iter_symbols():
            is_undefined = symbol["st_shndx"] == "SHN_UNDEF"
            if symbol.name:
                (undefined if is_undefined else defined).add(symbol.name)
    return defined, undefined


def assert_complete(file, target, kernel):
    defined, undefined = machine_code_symbols(file, target)
    assert kernel in defined
    assert not {name for name in undefined if name.startswith("_Z")}
