"""Merges the images that hold the same kernels for several NVIDIA architectures.

The SYCL runtime uses a kernel's last NVIDIA image, whatever the GPU. The CUDA driver does choose
the right architecture, but only within one image's fat binary.
"""

from collections.abc import Sequence
from typing import NamedTuple

from syclink.formats.files import read_text, write_text
from syclink.toolchain.link import fatbinary, kernel_arguments
from syclink.toolchain.link.step_runner import ImageJob
from syclink.toolchain.link.steps import Steps

_DROPPED_ARGUMENTS = "[SYCL/kernel param opt]"
Properties = dict[str, dict[str, str]]


class _Image(NamedTuple):
    job: ImageJob
    ptx: str
    kernels: frozenset[str]
    symbols: list[str]
    properties: Properties

    @property
    def key(self) -> tuple[frozenset[str], frozenset[str]]:
        """What matches images across architectures: their kernels, or their symbols if none."""
        return self.kernels, frozenset(() if self.kernels else self.symbols)


def can_merge(steps: Steps) -> bool:
    """Say whether the backend writes PTX, assembles it and packs a fat binary, in that order."""
    is_known = len(steps.backend) == 3 and steps.backend_outputs[0].endswith(".s")
    return is_known and fatbinary.is_fatbinary(steps.backend[-1])


def merge(architectures: Sequence[Sequence[ImageJob]]) -> list[ImageJob]:
    """Merge matching images once their PTX is written. `architectures` is ordered oldest first.

    Return the jobs that are left, in the order in which to register their images.
    """
    rest = [[_read(job) for job in jobs] for jobs in architectures]
    merged = []
    for oldest in list(rest[0]):
        group = [image for images in rest for image in _first_like(oldest, images)]
        if len(group) == len(rest) and (job := _merge_group(group)):
            merged.append(job)
            for images, image in zip(rest, group, strict=True):
                images.remove(image)
    is_whole = not any(image.kernels for images in rest for image in images)
    # If no kernels are left, keep only the oldest's images: an older GPU cannot load the others.
    left = (image.job for images in (rest[:1] if is_whole else rest[::-1]) for image in images)
    return [
        *merged,
        *(job._replace(commands=job.commands[1:], outputs=job.outputs[1:]) for job in left),
    ]


def _first_like(wanted: _Image, images: list[_Image]) -> list[_Image]:
    return [image for image in images if image.key == wanted.key][:1]


def _merge_group(group: list[_Image]) -> ImageJob | None:
    """Merge one image per architecture by rewriting their files. Return None if they disagree."""
    oldest = group[0]
    others: list[Properties] = [image.properties | {_DROPPED_ARGUMENTS: {}} for image in group]
    masks = [image.properties.get(_DROPPED_ARGUMENTS, {}) for image in group]
    if any(each != others[0] for each in others):
        return None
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
    packing = fatbinary.joined([image.job.commands[2] for image in group])
    outputs = [*(image.job.outputs[1] for image in group), oldest.job.outputs[2]]
    return oldest.job._replace(commands=[*assemblies, packing], outputs=outputs)


def _read(job: ImageJob) -> _Image:
    ptx = read_text(job.outputs[0])
    properties: Properties = {}
    values: dict[str, str] = {}
    for line in filter(None, read_text(job.row["Properties"]).split("\n")):
        if line.startswith("["):
            values = properties.setdefault(line, {})
        else:
            name, _, value = line.partition("=")
            values[name] = value
    symbols = list(filter(None, read_text(job.row["Symbols"]).split("\n")))
    return _Image(job, ptx, kernel_arguments.kernels_in(ptx), symbols, properties)
