"""The table of compiler drivers' options, each with its properties.

A flag has the properties of its exact entry or, failing that, of the longest matching `prefix*`. A
flag without an entry has no properties, and so is passed to the device link.
"""

# Plain integers: importing enum would slow every link.
VALUE = 1 << 0
"""The flag takes the next word as its value, unless a value is joined to it."""
QUALIFIED = 1 << 1
"""The flag takes the next word as its value even when a qualifier is joined to it."""
NO_LINK = 1 << 2
"""The flag stops the command before the link."""
HOST_ONLY = 1 << 3
"""The flag has no effect on a device link."""
SYCL_ONLY = 1 << 4
"""Only a SYCL compiler knows the flag, and on the host link it would start a device link."""
OFFLOAD = 1 << 5
"""The flag is for a device link, whether SYCL's or OpenMP's."""
INTEL_ONLY = 1 << 6
"""The flag affects device code, and GCC refuses it."""
PER_TARGET = 1 << 7
"""The flag passes options to the tools of one device target."""
PLANNED = 1 << 8
"""The flag controls something that the plan decides for each unit."""
SDK = 1 << 9
"""The flag says where CUDA or ROCm is installed, or not to use it."""
RUNTIME = 1 << 10
"""The flag changes the runtime libraries that a SYCL program is linked with."""
VENDOR = 1 << 11
"""The flag adds a vendor library, of which -fsycl selects a different variant."""
TOOLCHAIN = 1 << 12
"""The flag changes which linker, or other tool, the driver runs."""
OUTPUT = 1 << 13
LINK_ONLY = 1 << 14
"""The flag has no effect on a compile."""
LINKER = 1 << 15
"""The flag is passed to the linker unchanged, and affects which files the linker reads."""
DEPENDENCIES = 1 << 16
"""The flag concerns the dependency file, or another report that only a compile writes."""
OWN_FORMAT = 1 << 17
"""The flag involves a compiler-specific file format, so another compiler must not get it."""
PIC = 1 << 18
"""The flag says whether code is position-independent."""
PIE = 1 << 19
"""The flag asks for a position-independent executable."""
LTO = 1 << 20
"""The flag turns link-time optimization on."""
HUGE = 1 << 21
"""The flag asks for a section layout that suits very large device code."""
JOBS = 1 << 22
"""The flag limits how many backends run at once."""
KEEPS_FUNCTIONS = 1 << 23
"""The flag keeps SYCL_EXTERNAL functions in the images, even if no kernel calls them."""
DRIVERS_WORK = 1 << 24
"""The flag makes the driver itself print or write something, which `-###` does not show."""

DEVICE_LINK = 1 << 25
"""The flag makes the command do only the device link, and write an object of images."""
COMPRESSES = 1 << 26
"""The flag compresses each image."""
IMPORTS = 1 << 27
"""The flag says whether the runtime may link images that depend on each other."""
SAVES = 1 << 28
"""The flag keeps files that a device link makes on its way, so no unit may come from the cache."""
REFUSED = 1 << 29
"""The flag cannot be honoured in a link with device code."""
SPIR_ONLY = 1 << 30
"""The flag cannot be honoured in a link for NVIDIA or AMD."""

_TABLE = (
    # What the command does
    (NO_LINK, "-c -S -E -fsyntax-only --precompile -### --version --help --help=* -print-*"),
    (NO_LINK, "--print-* -dlink -# -emit-ast -emit-cir -module-file-info --analyze"),
    (NO_LINK, "--cuda-device-only --offload-device-only"),
    (REFUSED, "--emit-static-lib"),
    (NO_LINK | HOST_ONLY, "-dumpversion -dumpfullversion -dumpmachine -dumpspecs"),
    (NO_LINK | HOST_ONLY | DEPENDENCIES, "-M -MM"),
    (NO_LINK | SYCL_ONLY, "-fsycl-link=* -fsycl-device-only -fsyclbin* -fsycl-help*"),
    (DEVICE_LINK | SYCL_ONLY | HOST_ONLY, "-fsycl-link"),
    (OUTPUT | HOST_ONLY | VALUE, "-o* --output*"),
    # The preprocessor, the host's compiler and the assembler
    (VALUE, "-A -F -aux-info -Xclang -mllvm"),
    (HOST_ONLY | VALUE, "-x* -I* -D* -U* -J* -include -include-pch -imacros -isystem -iquote"),
    (HOST_ONLY | VALUE, "-idirafter -iprefix -isysroot -iwithprefix -dumpbase -dumpdir --param*"),
    (HOST_ONLY | VALUE, "-specs* -wrapper* -Xassembler* -Xpreprocessor*"),
    (HOST_ONLY | QUALIFIED, "-Xarch_host* -Xopenmp-target*"),
    (HOST_ONLY, "-W* -i* -std=* -stdlib=* -dump* -pedantic* -w -pg -pipe -m64"),
    (HOST_ONLY, "-pthread -fopenmp* -fiopenmp* -qopenmp* -fopenacc* --coverage* -fprofile*"),
    (HOST_ONLY, "-ftest-coverage* -fdiagnostics* -fcolor-* -fno-color-* -fmessage-length*"),
    (HOST_ONLY, "-fmax-err* -fvisibility* -fstack-* -fno-stack-* -fcf-protection* -fno-plt*"),
    (HOST_ONLY, "-ffunction-sections* -fdata-sections* -gsplit-dwarf* -march=* -mtune=*"),
    (HOST_ONLY, "-ftime-trace* -fsave-optimization-record* -foptimization-record* -save-stats*"),
    (HOST_ONLY | DEPENDENCIES | VALUE, "--serialize-diagnostics -serialize-diagnostics"),
    (HOST_ONLY | DEPENDENCIES, "-M* -Wp,-M*"),
    (HOST_ONLY | DEPENDENCIES | VALUE, "-MF -MT -MQ"),
    (HOST_ONLY | DEPENDENCIES | VALUE | DRIVERS_WORK, "-MJ*"),
    (HOST_ONLY | DRIVERS_WORK, "-v --verbose -time -fproc-stat-report* -gen-* -ccc-*"),
    (DEPENDENCIES, "--write-*"),
    (HOST_ONLY | SAVES, "-save-temps* --save-temps*"),
    (HOST_ONLY | PIC, "-fPIC -fpic -fPIE -fpie -fno-pic -fno-PIC -fno-pie -fno-PIE"),
    (HOST_ONLY | OWN_FORMAT, "-ffat-lto* -fno-fat-lto* -fuse-linker-plugin* -Winvalid-pch*"),
    (HOST_ONLY | OWN_FORMAT | LTO, "-flto*"),
    (HOST_ONLY | LTO, "-ipo*"),
    (LTO, "-fast*"),
    # The host's link
    (HOST_ONLY, "-s -r -no-pie -rdynamic -nostd* -nodefaultlibs* -nostartfiles* -rtlib=*"),
    (HOST_ONLY, "--ld-path* -fuse-l* -fno-use-l* -fno-lto*"),
    (HOST_ONLY | VALUE, "-e -u* -z* -rpath* --for-linker*"),
    (HOST_ONLY | LINK_ONLY, "-Wl,* -shared* -static* -fuse-ld*"),
    (HOST_ONLY | LINK_ONLY | VALUE, "-Xlinker*"),
    (HOST_ONLY | LINK_ONLY | LINKER, "-static"),
    (HOST_ONLY | LINK_ONLY | LINKER | VALUE, "-l* -L*"),
    (HOST_ONLY | LINKER | VALUE, "-T*"),
    (HOST_ONLY | PIE, "-pie"),
    (HOST_ONLY | PIE | LINK_ONLY, "-static-pie* -Wl,-pie*"),
    (TOOLCHAIN, "--target* --gcc-* -gcc-name*"),
    (TOOLCHAIN | VALUE, "-target* --config*"),
    (TOOLCHAIN | VALUE | LINKER, "--sysroot*"),
    (TOOLCHAIN | VALUE, "-B*"),
    # Runtime libraries
    (RUNTIME | HOST_ONLY, "-nolibsycl* -no-intel-lib*"),
    (RUNTIME | HOST_ONLY | LINK_ONLY, "-static-intel* -shared-intel*"),
    (RUNTIME | HOST_ONLY | VENDOR, "-qmkl* -qdaal* -qtbb* -qipp* -mkl*"),
    (RUNTIME | SYCL_ONLY, "-fsycl-pstl-offload*"),
    (RUNTIME | SYCL_ONLY, "-fpreview-breaking-changes*"),
    # SYCL
    (SYCL_ONLY, "-fsycl* -fno-sycl* -sycl-std* -fintelfpga*"),
    (SYCL_ONLY | VALUE, "-Xs*"),
    (SYCL_ONLY | HOST_ONLY, "-fsycl -fno-sycl -Wsycl* -Wno-sycl* -fsycl-host-compiler*"),
    (SYCL_ONLY | HOST_ONLY | JOBS, "-fsycl-max-parallel-link-jobs*"),
    (SYCL_ONLY | HOST_ONLY, "-fno-link-huge-device-code*"),
    (SYCL_ONLY | HOST_ONLY | HUGE, "-flink-huge-device-code* -fsycl-link-huge*"),
    (SYCL_ONLY | KEEPS_FUNCTIONS, "-fno-sycl-remove-unused-external-funcs"),
    (SYCL_ONLY | PLANNED | LINK_ONLY, "-fsycl-targets*"),
    (SYCL_ONLY | PLANNED, "-fsycl-force-target*"),
    (SYCL_ONLY | PLANNED | IMPORTS, "-fsycl-allow-device-* -fno-sycl-allow-device-*"),
    (SYCL_ONLY | SPIR_ONLY, "-fsycl-embed-ir"),
    (SYCL_ONLY | SAVES, "-fsycl-dump-device-code* -save-offload-code*"),
    (SYCL_ONLY | VALUE, "-fsycl-default-sub-group-size"),
    (SYCL_ONLY | PER_TARGET | QUALIFIED, "-Xsycl-target-*"),
    # Offload of any kind
    (OFFLOAD, "--offload-* --no-offload-* --no-cuda-* --ptxas-path* --hip-* -Xcuda-* -nocuda*"),
    (OFFLOAD, "-ftarget-* -fno-target-* -fgpu-* -fno-gpu-* -fcuda-* -fno-cuda-* -fno-offload-*"),
    (OFFLOAD, "-foffload-fp32* -device-math-lib* -no-device-math-lib*"),
    (OFFLOAD, "-mcode-object-version* -mwavefrontsize64* -mno-wavefrontsize64*"),
    (OFFLOAD, "-munsafe-fp-atomics*"),
    (OFFLOAD | COMPRESSES, "--offload-compress"),
    (OFFLOAD | VALUE, "-Xcuda-ptxas -Xcuda-fatbinary"),
    (OFFLOAD | QUALIFIED, "-Xarch_device* -Xoffload-*"),
    (OFFLOAD | HOST_ONLY, "--offload-new-driver* --no-offload-new-driver* --offload-link"),
    (OFFLOAD | HOST_ONLY, "-foffload-lto*"),
    (OFFLOAD | PLANNED, "--offload-arch*"),
    (OFFLOAD | PLANNED | SDK, "--cuda-gpu-arch*"),
    (OFFLOAD | SDK, "--cuda-* --rocm-* -nogpu*"),
    (OFFLOAD | SDK | VALUE, "--cuda-path --rocm-path"),
    (OFFLOAD | PER_TARGET, "-Xspirv-*"),
    (OFFLOAD | PER_TARGET | QUALIFIED, "-Xdevice-post-link* -Xspirv-translator*"),
    (OFFLOAD | PER_TARGET | QUALIFIED, "-Xspirv-to-ir-wrapper*"),
    (QUALIFIED, "-Xarch_*"),
    (INTEL_ONLY, "-ffp-model* -fimf-* -ffp-accuracy*"),
    (INTEL_ONLY | VALUE, "-fp-model*"),
)
ROWS = [(name, properties) for properties, names in _TABLE for name in names.split()]
_EXACT = {name: properties for name, properties in ROWS if not name.endswith("*")}
_PREFIXES = {name[:-1]: properties for name, properties in ROWS if name.endswith("*")}
_LONGEST_PREFIX = max(map(len, _PREFIXES))


def properties_of(flag: str) -> int:
    """Return a flag's properties. VALUE is set only if no value is joined to the flag."""
    if flag in _EXACT:
        return _EXACT[flag]
    for length in range(min(len(flag), _LONGEST_PREFIX) if flag.startswith("-") else 0, 1, -1):
        if properties := _PREFIXES.get(flag[:length]):
            return properties if length == len(flag) else properties & ~VALUE
    return 0


def has(argument: tuple[str, ...], properties: int) -> bool:
    """Say whether an argument's flag has any of these properties."""
    return bool(properties_of(argument[0]) & properties)
