"""Keeps `assert` working in images that the runtime links together.

A backend replaces the device library's placeholder for a failed assertion, which it finds by name.
sycl-post-link makes that function internal, so a link of two images renames one's copy, and that
image's assertions would then fail silently.
"""

from syclink.formats.files import View, read_text
from syclink.scratch import write_to

_PLACEHOLDER = "__devicelib_assert_fail"
_LINKED_AT_RUN_TIME = (
    "[SYCL/virtual functions]",
    "[SYCL/imported symbols]",
    "[SYCL/exported symbols]",
)


def share_placeholder(code: str, properties: str) -> None:
    """Make the function inline in an image's bitcode file, if the runtime may link that image."""
    view = View.of_bytes(View.of_file(code).read(), code)
    if view.find(_PLACEHOLDER.encode()) < 0:
        return
    if any(title in read_text(properties) for title in _LINKED_AT_RUN_TIME):
        from syclink.formats.llvm import edit

        write_to(code, edit.make_inline(view, _PLACEHOLDER))
