"""Slices and joins bitcode with the compiler's own tools.

What a newer LLVM writes, llvmlite's included, is not promised to load in an older one.
"""

import os
from collections.abc import Sequence

from syclink.scratch import write_file
from syclink.toolchain.probe import Probe


def _reference(symbol: str) -> str:
    return '@"' + "".join(f"\\{byte:02X}" for byte in os.fsencode(symbol)) + '"'


def _stub(number: int, roots: Sequence[str]) -> bytes:
    """Return a module that needs the roots. A definition replaces each, whatever its type."""
    references = list(map(_reference, roots))
    lines = [f"declare void {reference}()" for reference in references]
    items = ", ".join(f"ptr {reference}" for reference in references)
    return "\n".join(
        (*lines, f"@syclink.{number} = global [{len(roots)} x ptr] [{items}]")
    ).encode()


class BitcodeTools:
    """Runs the tools in a temporary folder. `failure` opens the message if one fails."""

    def __init__(self, probe: Probe, folder: str, failure: str) -> None:
        self._probe = probe
        self._folder = folder
        self._failure = failure

    def _link(self, *arguments: str) -> str:
        output = write_file(self._folder, "linked.bc", b"")
        flags = ["--suppress-warnings", "-o", output]  # of triples that differ but agree
        self._probe.run_tool("llvm-link", [*flags, *arguments], self._failure)
        return output

    def _file(self, content: bytes, name: str = "module.bc") -> str:
        return write_file(self._folder, name, content)

    def _slice(self, number: int, code: bytes, roots: Sequence[str] | None) -> str:
        module = self._file(code)
        if roots is None:
            return module
        return self._link(self._file(_stub(number, roots), "roots.ll"), "-only-needed", module)

    def extract(
        self, slices: Sequence[tuple[bytes, Sequence[str] | None]], private: Sequence[bytes] = ()
    ) -> bytes:
        """Join the roots of each slice with all that they reach, there or in the `private` modules.

        A slice with None for its roots is taken whole.
        """
        if len(slices) == 1 and slices[0][1] is None and not private:
            return slices[0][0]
        pieces = [self._slice(number, *piece) for number, piece in enumerate(slices)]
        # The arrays of roots would break the SPIR-V translator. Made discardable here, they are
        # dropped by the next llvm-link to read the result.
        blanks = "".join(
            f"@syclink.{number} = linkonce global i8 0\n" for number in range(len(slices))
        )
        result = self._link(*pieces, "--override", self._file(blanks.encode(), "blanks.ll"))
        if private:
            result = self._link(result, "-only-needed", "-internalize", *map(self._file, private))
        with open(result, "rb") as file:
            return file.read()

    def from_spirv(self, code: bytes) -> bytes:
        """Translate SPIR-V back to bitcode."""
        output = self._file(b"")
        options = "--spirv-preserve-auxdata --spirv-target-env=SPV-IR --spirv-builtin-format=global"
        arguments = [self._file(code, "module.spv"), "-o", output, "-llvm-spirv-opts", options]
        self._probe.run_tool("spirv-to-ir-wrapper", arguments, self._failure)
        with open(output, "rb") as file:
            return file.read()
