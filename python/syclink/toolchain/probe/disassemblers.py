"""Finds each vendor's disassembler."""

import os
from typing import NamedTuple

from syclink import process
from syclink.toolchain.probe.spelling import sdk_tool_folders


class Tool(NamedTuple):
    name: str
    arguments: tuple[str, ...]
    provider: str
    """What to install to get it."""

    def find(self) -> str | None:
        return process.find_program(self.name, [*os.get_exec_path(), *sdk_tool_folders()])


_DISASSEMBLE = ("--disassemble", "--no-show-raw-insn")
FOR_INTEL = Tool("ocloc", ("disasm",), "the package intel-ocloc")
FOR_NVIDIA = Tool("nvdisasm", ("-c",), "the CUDA toolkit")
FOR_AMD = Tool("llvm-objdump", _DISASSEMBLE, "ROCm or LLVM")
FOR_CPU = Tool("objdump", _DISASSEMBLE, "binutils")
