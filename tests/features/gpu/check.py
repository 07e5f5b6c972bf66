"""Checks one seed: what plain icpx launches, Syclink launches, and with no more compiling."""

import dataclasses
import functools
import hashlib
import itertools
import json
import os
import re
import shlex
import tempfile
from pathlib import Path

from support import null_gpu
from support.commands import run

from features import draw as feature_draw
from features import store
from features.build import LinkFailed, PlainBuild, SyclinkBuild
from features.catalog import FAMILIES, JIT, OPTIMIZED, FlagSet
from features.draw import ARCHIVE, OBJECTS, PRELINKED, SHAPES, SHARED, SPLIT_FLAG
from features.findings import due_errors
from features.gpu.draw import KERNELS, draw_program

OTHER_VENDORS = "nvidia_gpu_sm_80,amd_gpu_gfx90a"
FEATURES_TURN = 20
"""One seed in so many is a program of SYCL's features instead, which takes longer."""


@dataclasses.dataclass
class Outcome:
    seed: int
    program: object
    faults: list = dataclasses.field(default_factory=list)
    launches: int = 0
    """How many launches of plain icpx's were compared."""

    def __str__(self):
        return "\n  ".join([f"seed {self.seed}, {self.program}", *self.faults])


def check_seed(seed, folder):
    folder.mkdir(parents=True, exist_ok=True)
    check = check_features if seed % FEATURES_TURN == FEATURES_TURN - 1 else check_generated
    return check(seed, folder)


def check_generated(seed, folder):
    program = draw_program(seed)
    outcome, targets = Outcome(seed, program), program.targets
    for name in ("library", "consumer"):
        (folder / f"{name}.cpp").write_text(getattr(program, name))
    plain = oracle(program, targets.for_plain_icpx, targets.link_flags, targets.gpus)
    if plain is None:
        outcome.faults.append("plain icpx cannot link it, so the generator is wrong")
    elif failure := link(program, ",".join(targets.names), targets.link_flags, folder / "intel"):
        outcome.faults.append(failure)
    else:
        for gpu, (kernels, compiles) in plain.items():
            ours = null_gpu.launch(gpu, "./app", KERNELS, cwd=folder / "intel")
            outcome.launches += len(kernels)
            # Plain icpx may launch nothing, since it loses a static variable in the same way.
            if gpu == targets.gpus[0] and len(ours.kernels) < KERNELS:
                outcome.faults.append(f"on {gpu}, which it is built for, a launch throws")
            if lost := set(kernels) - ours.kernels:
                why = re.findall(r" threw: (.*)", ours.output)[:1]
                outcome.faults.append(f"on {gpu}, only plain icpx launches {sorted(lost)}: {why}")
            elif ours.compiles and not compiles and len(kernels) == KERNELS:
                outcome.faults.append(f"on {gpu}, only Syclink's program compiles at start-up")
    failure = link(program, OTHER_VENDORS, (), folder / "others")
    if failure and oracle(program, OTHER_VENDORS, (), ()) is not None:
        outcome.faults.append(f"for {OTHER_VENDORS}: {failure}")
    return outcome


def sdk_flags():
    rocm = Path(os.environ["ROCM_PATH"]) / "lib/amdgcn/bitcode"
    return [f"--cuda-path={os.environ['CUDA_PATH']}", f"--rocm-device-lib-path={rocm}"]


def objects_of(program, flags):
    """The library's object and the consumer's."""

    def stored(name):
        text = getattr(program, name)

        def make(path):
            (source := path.with_name(f"{name}.cpp")).write_text(text)
            words = [*flags, f"-I{null_gpu.SOURCES}", "-O2", "-fPIC", "-w", "-c", source]
            run("icpx", *words, "-o", path)

        return store.stored(f"{name}.o", (text, flags), make)

    return stored("library"), stored("consumer")


def run_path():
    return f"-Wl,-rpath,{store.compiler_prefix()}/lib:$ORIGIN"


def oracle(program, targets, link_flags, gpus):
    """Maps each GPU to the kernels that plain icpx launches, and to whether they are compiled.

    It links the objects directly. The answer is None if that fails.
    """
    flags = ["-fsycl", f"-fsycl-targets={targets}", *sdk_flags()]
    objects = [null_gpu.host_object(), *objects_of(program, flags)]
    words = ["icpx", *flags, *link_flags, SPLIT_FLAG + program.split, run_path(), *objects]

    def make(path):
        answer = None
        with tempfile.TemporaryDirectory() as folder:
            if not run(*words, "-o", "app", cwd=folder, status=None).returncode:
                launches = {gpu: null_gpu.launch(gpu, "./app", KERNELS, cwd=folder) for gpu in gpus}
                answer = {gpu: (sorted(e.kernels), e.compiles) for gpu, e in launches.items()}
        path.write_text(json.dumps(answer))

    return json.loads(
        store.stored("oracle.json", (words, gpus, driver_version()), make).read_text()
    )


@functools.cache
def driver_version():
    listing = run(*null_gpu.command("pvc", store.compiler_prefix() / "bin/sycl-ls")).stdout
    return hashlib.sha256(listing.encode()).hexdigest()


@functools.cache
def compile_flags(targets):
    words = shlex.split(run("syclink", "flags", "--compile", f"--device-targets={targets}").stdout)
    return [word for word in words if not word.startswith("-B")]


def link(program, targets, link_flags, folder):
    """Links `app` through Syclink, in the program's shape. Returns what went wrong, or ""."""
    folder.mkdir()
    library, consumer = objects_of(program, compile_flags(targets))
    options = [f"--device-targets={targets}"]
    flags = ["-fsycl", *link_flags, SPLIT_FLAG + program.split]
    driver = ["syclink", "link", *options, "--", "icpx", *flags, f"-fuse-ld={program.linker}"]
    archive = ["ar", "qcsD", "libgpu.a", library]
    steps, name = {
        OBJECTS: ([], library),
        ARCHIVE: ([archive], "libgpu.a"),
        PRELINKED: (
            [archive, ["syclink", "prelink", *options, "libgpu.a", "-o", "libpre.a", "--", *flags]],
            "libpre.a",
        ),
        SHARED: ([[*driver, "-shared", library, "-o", "libgpu.so"]], "libgpu.so"),
    }[program.shape]
    steps.append([*driver, run_path(), null_gpu.host_object(), consumer, name, "-o", "app"])
    for step in steps:
        if (result := run(*step, cwd=folder, status=None)).returncode:
            return f"{shlex.join(map(str, step))}\n{result.stderr}"
    return ""


def draw_features(seed):
    """A family with its caller, as spir64 or compiled ahead of time, and a GPU for it."""
    lap, turn = divmod(seed // FEATURES_TURN, len(FAMILIES))
    gpu = (null_gpu.DATA_CENTRE, null_gpu.DISCRETE, null_gpu.INTEGRATED)[(lap + turn) % 3]
    halves = ("library", "caller")
    ahead = FlagSet("gpu", (f"intel_gpu_{gpu}",), ("-O2",))
    flag_set = ahead if (lap + turn) % 2 else OPTIMIZED
    if (lap + turn) % 4 > 1 and FAMILIES[turn].can_be_padded:
        targets = tuple(dict.fromkeys((*flag_set.targets, JIT)))
        flag_set = dataclasses.replace(flag_set, targets=targets).with_shortcuts
    sources = tuple(feature_draw.Source(FAMILIES[turn], half, flag_set) for half in halves)
    flags = (SPLIT_FLAG + "off",) if "auto" not in FAMILIES[turn].splits(sources[1]) else ()
    flags += (f"-fsycl-targets={','.join(flag_set.targets)}",)
    shapes = itertools.islice(itertools.cycle(reversed(SHAPES)), lap, None)
    programs = (
        feature_draw.Program(sources, flags, s, sources[: s != OBJECTS], False) for s in shapes
    )
    return next(each for each in programs if not due_errors(each)), gpu


def check_features(seed, folder):
    program, gpu = draw_features(seed)
    outcome = Outcome(seed, f"on {gpu}, {program}")

    def launched(kind, program):
        objects = [store.object_of(each, kind is SyclinkBuild) for each in program.sources]
        build = kind(program, objects, folder / kind.__name__, [])
        build.link()
        result = null_gpu.launch(gpu, "./app", cwd=build.folder)
        labels = set(re.findall(r"^(\w[^=\n]*: [^=\n]*) = -?\d+$", result.output, re.M))
        return labels, result.compiles

    try:
        plain, plain_compiles = launched(
            PlainBuild, dataclasses.replace(program, shape=OBJECTS, in_library=())
        )
        ours, compiles = launched(SyclinkBuild, program)
    except LinkFailed as error:
        outcome.faults.append(f"a link failed: {error}")
        return outcome
    outcome.launches = len(plain)
    # Plain icpx launches nothing if it leaves machine code for the runtime to link.
    family = program.sources[0].family
    if not plain and (lost := {*family.library, *family.caller} - ours):
        outcome.faults.append(f"neither program launches {sorted(lost)}")
    if plain - ours:
        outcome.faults.append(f"only plain icpx launches {sorted(plain - ours)}")
    if compiles and not plain_compiles:
        outcome.faults.append("only Syclink's program compiles at start-up")
    return outcome
