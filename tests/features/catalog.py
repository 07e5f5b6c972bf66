"""The features that programs are drawn from, and the flags that they are compiled with."""

import signal
from collections.abc import Callable
from dataclasses import dataclass, field, replace

JIT, CPU = "spir64", "spir64_x86_64"
NOT_PER_KERNEL = ("auto", "per_source", "off")
SPLITS = (*NOT_PER_KERNEL, "per_kernel")
NO_RDC, NEW_DRIVER = "-fno-sycl-rdc", "--offload-new-driver"
LTO, FAT_LTO = "-flto", "-ffat-lto-objects"
ABORTED = -signal.SIGABRT.value
ANY_NUMBER = object()
"""Stands for the right value of a check whose result only the oracle knows."""


@dataclass(frozen=True)
class FlagSet:
    name: str
    targets: tuple[str, ...]
    compile_only: tuple[str, ...]
    link_too: tuple[str, ...] = ()

    @property
    def mode(self):
        """Objects can be linked together only if they agree in these flags."""
        return tuple(flag for flag in self.link_too if flag in (NO_RDC, NEW_DRIVER))

    @property
    def with_shortcuts(self):
        """The same, with what makes a build precompile, share, halve and cut where it can."""
        kept = [flag for flag in self.compile_only if flag != "-g" or len(self.targets) == 1]
        added = "-DHEAVY", "-include", "cmake_pch.hxx", "-include", "padding.hpp"
        return replace(self, name=f"{self.name} with shortcuts", compile_only=(*kept, *added))


HEAVY = FlagSet("heavy", (CPU,), ("-O2", "-DHEAVY"))
OPTIMIZED = FlagSet("optimized", (JIT,), ("-O2",))
FLAG_SETS = (
    OPTIMIZED,
    HEAVY,
    FlagSet("fat-lto", (JIT,), ("-O2",), (LTO, FAT_LTO)),
    FlagSet("debug", (JIT,), ("-O0", "-g")),
    FlagSet("ahead-of-time", (CPU,), ("-O3",)),
    FlagSet("new-driver", (JIT,), ("-O2",), (NEW_DRIVER,)),
    FlagSet("two-targets", (JIT, CPU), ("-O1", "-g")),
    FlagSet("no-rdc", (CPU,), ("-O2",), (NO_RDC,)),
    FlagSet("lto", (JIT,), ("-O2", "--offload-compress"), (LTO,)),
)


@dataclass(frozen=True, eq=False)
class Family:
    """Features that share two sources, sources/STEM_library.cpp and sources/STEM_caller.cpp.

    The library half has device functions, and kernels of its own that use them. The caller half is
    optional, and its kernels call those functions.
    """

    stem: str
    library: dict
    """What the library half's checks must print. A label starts with its feature's name."""
    caller: dict = field(default_factory=dict)
    compile_only: tuple[str, ...] = ()
    link_too: tuple[str, ...] = ()
    has_private_names: bool = False
    """Whether the runtime finds something of internal linkage by a name that is made up."""
    can_be_padded: bool = True
    """Whether its sources may all have padding.hpp's kernels. Linked images cannot share any."""
    flag_sets: tuple[FlagSet, ...] = FLAG_SETS
    """This and the next leave out what plain icpx is known to get wrong."""
    splits: Callable = lambda source: SPLITS
    """Gives the split modes for one of these sources."""

    @property
    def features(self):
        names = dict.fromkeys(label.partition(":")[0] for label in self.library)
        return [name for name in names if name != "sanitizer"]


def sanitizer(kind, runtime, report=None):
    name = f"{kind} sanitizer"
    fatal = {"sanitizer: report": report, "exit status": ABORTED} if report else {}
    return Family(
        "sanitizers",
        {f"{name}: library": 77, f"{name}: second kernel": 2, "sanitizer: runtime": runtime},
        {f"{name}: caller": 77} | fatal,
        compile_only=(f"-D{kind}_sanitizer", f'-DFEATURE="{name}"'),
        link_too=("-Xarch_device", f"-fsanitize={kind}"),
        flag_sets=(OPTIMIZED, HEAVY),
    )


# Any of these can be in one program.
FAMILIES = (
    Family(
        "constants",
        {
            "static constant: library": 100,
            "inline constant: library": 4,
            "kernel bundle: library": 33,
        },
        {
            "static constant: caller": 2030,
            "inline constant: caller": 909,
            "kernel bundle: caller": 133,
        },
        has_private_names=True,
    ),
    Family(
        "random",
        {"rand: library": ANY_NUMBER},
        {"rand: caller": ANY_NUMBER, "rand: caller, seeded by the library": ANY_NUMBER},
    ),
    Family(
        "work_group",
        {
            "work_group_static: library": 10,
            "local accessor: library": 20,
            "group_local_memory: library": 30,
        },
        {
            "work_group_static: caller": 40,
            "local accessor: caller": 50,
            "group_local_memory: caller": 60,
        },
    ),
    Family(
        "globals",
        {
            "plain global: library": 14,
            "inline global: library": 24,
            "static global: library": 34,
            "initialized global: library": 53,
        },
        {
            "plain global: caller": 23,
            "inline global: caller": 43,
            "static global: caller": 533,
            "initialized global: caller": 50,
        },
        compile_only=("-std=c++20",),  # for initial values
        has_private_names=True,
    ),
    Family(
        "image_scope",
        {"image-scope global: library": 6041},
        {"image-scope global: caller": 42},
        compile_only=("-std=c++20",),
        splits=lambda source: ("off",) if source.half == "caller" else NOT_PER_KERNEL,
    ),
    Family(
        "device_libraries",
        {
            "printf: library": 3,
            "printf: line 3": 21,
            "assert: library": 4,
            "bfloat16: library": 1032,
            "complex: library": 100,
        },
        {
            "printf: caller": 4,
            "printf: line 4": 28,
            "assert: message": "x > 0",
            "exit status": ABORTED,
            "bfloat16: caller": 1040,
            "complex: caller": 50,
        },
    ),
    Family(
        "virtuals",
        {"virtual function: library": 4},
        {
            "virtual function: caller": 4,
            "virtual function: caller, constructed by its own kernel": 4,
        },
        can_be_padded=False,
        flag_sets=tuple(
            each for each in FLAG_SETS if len(each.targets) == 1 and NO_RDC not in each.mode
        ),
        splits=lambda source: ("off",) if CPU in source.flag_set.targets else NOT_PER_KERNEL,
    ),
    Family(
        "pointers",
        {"function pointer: library": 9},
        {"function pointer: caller": 597},
        compile_only=("-Xclang", "-fsycl-allow-func-ptr"),
    ),
    Family(
        "names",
        {"file-local kernel: library": 11, "inline kernel: library": 9},
        {"file-local kernel: caller": 22, "inline kernel: caller": 909},
        has_private_names=True,
    ),
    Family("reductions", {"reduction: library": 143}, {"reduction: caller": 283}),
)
# A sanitizer needs all of a program's device code instrumented, so each has programs of its own.
SANITIZERS = (
    sanitizer("address", "ASAN", "out-of-bounds-access"),
    sanitizer("memory", "MSAN", "use-of-uninitialized-value"),
    sanitizer("thread", "TSAN"),
)
FEATURES = [feature for family in (*FAMILIES, *SANITIZERS) for feature in family.features]
