"""Says whether a host pass gives the same object if its front end and back end run apart."""

from syclink.compile.steps import without
from syclink.toolchain.probe.dry_run import Command

# The back end does not see the language's options, so each flag here has been compared or concerns
# only the front end. Others, such as those of OpenMP, sanitizers and profiles, keep the pass whole.
_WITH_VALUE = frozenset(
    """-triple -o -x -main-file-name -mrelocation-model -pic-level -target-cpu -tune-cpu
    -target-feature -stack-protector -resource-dir -isysroot -ferror-limit -D -U -I -include
    -isystem -iquote -idirafter -c-isystem -cxx-isystem -internal-isystem -internal-externc-isystem
    -include-internal-header -include-internal-footer -dependency-filter -dependency-file
    -include-pch -MT""".split()
)
_ALONE = frozenset(
    """-cc1 -O1 -O2 -O3 -Os -emit-obj -disable-free -clear-ast-before-backend -disable-llvm-verifier
    -discard-value-names -w -pedantic -pthread -MP -sys-header-deps -pic-is-pie -relaxed-aliasing
    -fapprox-func -funsafe-math-optimizations -fno-signed-zeros -mreassociate -freciprocal-math
    -fno-rounding-math -fmath-errno -ffast-math -ffinite-math-only -menable-no-infs -menable-no-nans
    -ffp-contract=on -ffp-contract=fast-honor-pragmas -mconstructor-aliases -fdeprecated-macro
    -fgpu-rdc -fno-gpu-rdc -fskip-odr-check-in-gmf -fcxx-exceptions -fexceptions -fno-rtti -fwrapv
    -vectorize-loops -vectorize-slp -fintel-compatibility -fintel-libirc-allowed -fno-plt
    -fintel-libimf-allowed -fintel-advanced-optim -fhalf-no-semantic-interposition
    -ffunction-sections -fdata-sections -fno-implicit-modules -fcolor-diagnostics -mllvm
    -x86-enable-unaligned-vector-move=true -disable-hir-generate-mkl-call -sycl-host -loopopt
    -fno-validate-pch -loopopt=1 -intel-abi-compatible=true""".split()
)
_STARTS = tuple(
    """-W -D -U -I -std= -sycl-std= -fsycl- -fno-sycl- -fvisibility -fveclib= -faltmathlib=
    -mframe-pointer= -fdenormal-fp-math= -complex-range= -funwind-tables= --dependent-lib=
    -debugger-tuning= -fclang-abi-compat= -fgnuc-version= -floopopt-pipeline= -fcf-protection=
    -fmessage-length= -fdebug-compilation-dir= -fcoverage-compilation-dir= -fdebug-prefix-map=
    -fmacro-prefix-map=""".split()
)
_FRONT_END_FILES = (
    *("-include-internal-header", "-include-internal-footer", "-dependency-filter"),
    *("-dependency-file", "-o", "-x", "-include", "-include-pch"),
)


def can_be_halved(host_pass: Command) -> bool:
    """Say whether a pass optimizes, has no debug information, and has only flags that we know."""
    words = iter(host_pass[1:-1])
    for word in words:
        if word in _WITH_VALUE:
            next(words, None)
        elif word not in _ALONE and not word.startswith(_STARTS):
            return False
    return "-emit-obj" in host_pass and any(word.startswith("-O") for word in host_pass)


def front_half(host_pass: Command, bitcode: str) -> Command:
    """Return the command that stops before the optimizer."""
    words = [*host_pass[:-1], "-emit-llvm-uselists", "-disable-llvm-passes", host_pass[-1]]
    words[words.index("-emit-obj")] = "-emit-llvm-bc"
    words[words.index("-o") + 1] = bitcode
    return words


def back_half(host_pass: Command) -> Command:
    """Return the command that optimizes bitcode and generates code, less its input and output."""
    return without(host_pass[:-1], _FRONT_END_FILES, ("-fdebug-prefix-map=",))
