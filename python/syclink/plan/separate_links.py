"""Answers a final link's questions about the objects that `-fsycl-link` steps wrote."""

from collections.abc import Iterator

from syclink.plan.device_globals import Storage
from syclink.plan.findings import Finding
from syclink.plan.model import Request
from syclink.targets.target import DeviceTarget

# The image readers are imported inside functions, so that other links do not load them.


def faults(request: Request) -> Iterator[Finding]:
    """Check the images of the compiler's own device links. Ours have been checked."""
    for each in (each for each in request.separate_links if not each.is_ours):
        from syclink.formats.images.symbols import image_symbols
        from syclink.plan.image_findings import faults_in

        images = [(image, image_symbols(image)) for image in each.images]
        yield from faults_in(each.label, images, "run its -fsycl-link step through Syclink")


def storages(request: Request) -> Iterator[Storage]:
    """List the image-scope variables of the compiler's objects. Ours have a record of them."""
    for each in (each for each in request.separate_links if not each.is_ours):
        from syclink.formats.images.table import image_scope_users

        yield from (Storage(each.label, *pair) for pair in image_scope_users(each.images).items())


def variables(request: Request) -> set[str]:
    """Return the unique IDs of the device globals in the objects' images."""
    images = (image for each in request.separate_links for image in each.images)
    return {unique_id for image in images for unique_id in image.variables}


def kernels_without(target: DeviceTarget, request: Request) -> frozenset[str]:
    """Return the kernels whose separate link did not link for a target."""
    having = (
        each.kernels
        for each in request.separate_links
        if any(target in image.targets for image in each.images)
    )
    return request.already_linked.difference(*having)
