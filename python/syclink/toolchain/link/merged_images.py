"""Merges the images that hold the same kernels for several NVIDIA or AMD architectures.

The SYCL runtime chooses badly among a kernel's images: `formats/images/launch.py` has its rules.
CUDA and HIP do choose the right architecture, but only within one image.
"""

from collections.abc import Sequence
from typing import NamedTuple

from syclink.formats.files import read_text, write_text
from syclink.formats.symbol_names import is_kernel_name
from syclink.targets.compat import members
from syclink.targets.target import AMD_GPU, DeviceTarget
from syclink.toolchain.link import fatbinary, kernel_arguments
from syclink.toolchain.link.step_runner import ImageJob
from syclink.toolchain.link.steps import Steps
from syclink.toolchain.probe.dry_run import Command, tool_of

_DROPPED_ARGUMENTS = "[SYCL/kernel param opt]"
Properties = dict[str, dict[str, str]]


class _Image(NamedTuple):
    job: ImageJob
    ptx: str
    """The image's PTX, or "" for AMD."""
    kernels: frozenset[str]
    symbols: list[str]
    properties: Properties

    @property
    def key(self) -> tuple[frozenset[str], frozenset[str]]:
        """The key that pairs images across architectures: their kernels, or else their symbols."""
        return self.kernels, frozenset(() if self.kernels else self.symbols)


def can_merge(steps: Steps) -> bool:
    """Say whether the backend compiles, then assembles or links, and then packs the result."""
    if len(steps.backend) != 3:
        return False
    if fatbinary.is_fatbinary(steps.backend[-1]):
        return steps.backend_outputs[0].endswith(".s")
    return tool_of(steps.backend[-1]) == "clang-offload-bundler"


def fallback_first(target: DeviceTarget) -> tuple[object, ...]:
    """Return a sort key that puts first the target whose image should be the runtime's fallback."""
    is_recognised = target.family == AMD_GPU and not target.features and members(target) == [target]
    return is_recognised, target.age


def merge(architectures: Sequence[Sequence[ImageJob]]) -> list[ImageJob]:
    """Merge matching images once they are compiled. `architectures` is sorted by `fallback_first`.

    Return the jobs that are left, in the order in which to register their images.
    """
    rest = [[_read(job) for job in jobs] for jobs in architectures]
    merged = []
    for oldest in list(rest[0]):
        matching = ([image for image in images if image.key == oldest.key] for images in rest)
        group = [found[0] for found in matching if found]
        if len(group) == len(rest) and (job := _merge_group(group)):
            merged.append(job)
            for images, image in zip(rest, group, strict=True):
                images.remove(image)
    is_whole = not any(image.kernels for images in rest for image in images)
    # If no kernels are left, keep only the oldest's images: an older GPU cannot load the others.
    is_nvidia = any(image.ptx for images in rest for image in images)
    ordered = rest[:1] if is_whole and is_nvidia else rest[::-1] if is_nvidia else rest
    left = (image.job for images in ordered for image in images)
    return merged + [j._replace(commands=j.commands[1:], outputs=j.outputs[1:]) for j in left]


def _merge_group(group: list[_Image]) -> ImageJob | None:
    """Merge one image per architecture by rewriting their files. Return None if they disagree."""
    oldest = group[0]
    others: list[Properties] = [image.properties | {_DROPPED_ARGUMENTS: {}} for image in group]
    masks = [image.properties.get(_DROPPED_ARGUMENTS, {}) for image in group]
    if any(each != others[0] for each in others):
        return None
    if not oldest.ptx and any(each != masks[0] for each in masks):
        return None  # only in PTX can the arguments be made to agree
    if (agreed := kernel_arguments.harmonise(masks, [image.ptx for image in group])) is None:
        return None
    common, codes = agreed
    for image, code in zip(group, codes, strict=True):
        if code != image.ptx:
            write_text(image.job.outputs[0], code)
    if common != masks[0]:
        lines = []
        for title, values in (oldest.properties | {_DROPPED_ARGUMENTS: common}).items():
            lines += [title, *map("=".join, values.items())]
        write_text(oldest.job.row["Properties"], "\n".join(lines) + "\n")
    shared = set(oldest.symbols).intersection(*(image.symbols for image in group))
    write_text(oldest.job.row["Symbols"], "".join(f"{s}\n" for s in oldest.symbols if s in shared))
    assemblies = [image.job.commands[1] for image in group]
    join = fatbinary.joined if oldest.ptx else _joined_bundle
    packing = join([image.job.commands[2] for image in group])
    outputs = [*(image.job.outputs[1] for image in group), oldest.job.outputs[2]]
    return oldest.job._replace(commands=[*assemblies, packing], outputs=outputs)


def _joined_bundle(commands: list[Command]) -> Command:
    """Add the other bundler commands' device code to the first. Each lists the host first."""
    first, *others = commands
    ids = [w.rpartition(",")[2] for each in others for w in each if w.startswith("-targets=")]
    inputs = [[word for word in each if word.startswith("-input=")][-1] for each in others]
    return [",".join((w, *ids)) if w.startswith("-targets=") else w for w in first] + inputs


def _read(job: ImageJob) -> _Image:
    ptx = read_text(job.outputs[0]) if fatbinary.is_fatbinary(job.commands[-1]) else ""
    properties: Properties = {}
    values: dict[str, str] = {}
    for line in filter(None, read_text(job.row["Properties"]).split("\n")):
        if line.startswith("["):
            values = properties.setdefault(line, {})
        else:
            name, _, value = line.partition("=")
            values[name] = value
    symbols = list(filter(None, read_text(job.row["Symbols"]).split("\n")))
    kernels = kernel_arguments.kernels_in(ptx) if ptx else filter(is_kernel_name, symbols)
    return _Image(job, ptx, frozenset(kernels), symbols, properties)
