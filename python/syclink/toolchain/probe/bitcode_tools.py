"""Joins bitcode with the compiler's own tools.

Bitcode written by a newer LLVM, such as llvmlite's, may not load in an older one.
"""

from collections.abc import Sequence

from syclink.scratch import write_file
from syclink.toolchain.probe import tool_output
from syclink.toolchain.probe.compiler import Compiler


class BitcodeTools:
    """Runs the tools in a temporary folder. `failure` starts the error message if one fails."""

    def __init__(self, compiler: Compiler, folder: str, failure: str) -> None:
        self._compiler = compiler
        self._folder = folder
        self._failure = failure

    def _link(self, *arguments: str) -> bytes:
        output = write_file(self._folder, "linked.bc", b"")
        flags = ["--suppress-warnings", "-o", output]  # equivalent triples may differ in spelling
        self._compiler.run_tool("llvm-link", [*flags, *arguments], self._failure)
        return tool_output.read_code(output, self._failure, "llvm-link")

    def _file(self, content: bytes, name: str = "module.bc") -> str:
        return write_file(self._folder, name, content)

    def join(self, modules: Sequence[bytes], private: Sequence[bytes] = ()) -> bytes:
        """Link modules into one, with what they need of the `private` ones.

        Local and inline symbols that nothing uses are dropped.
        """
        result = self._link(*map(self._file, modules))
        if private:
            optional = ["-only-needed", "-internalize", *map(self._file, private)]
            result = self._link(self._file(result), *optional)
        return result

    def from_spirv(self, code: bytes) -> bytes:
        """Translate SPIR-V back to bitcode."""
        output = self._file(b"")
        options = "--spirv-preserve-auxdata --spirv-target-env=SPV-IR --spirv-builtin-format=global"
        arguments = [self._file(code, "module.spv"), "-o", output, "-llvm-spirv-opts", options]
        self._compiler.run_tool("spirv-to-ir-wrapper", arguments, self._failure)
        return tool_output.read_code(output, self._failure, "spirv-to-ir-wrapper")
