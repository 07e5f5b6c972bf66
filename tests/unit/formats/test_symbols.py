import pytest
from syclink.formats.source_names import demangle, wrapped_kernel
from syclink.formats.symbol_names import renamed_kernel, wrapped_kernels


@pytest.mark.parametrize(
    ("wrapper", "kernel"),
    [
        ("_ZTSN4sycl3_V16detail19__pf_kernel_wrapperI5NamedILi2EEEE", "_ZTS5NamedILi2EE"),
        (
            "_ZTSN4sycl3_V16detail18RoundedRangeKernelINS0_4itemILi1ELb1EEELi1EZ2govEUlNS0_2idILi1EEEE_EE",
            "_ZTSZ2govEUlN4sycl3_V12idILi1EEEE_",
        ),
    ],
)
def test_a_wrapper_names_its_kernel(wrapper, kernel):
    assert wrapped_kernel(wrapper) == wrapped_kernel(kernel) == demangle(kernel) != kernel
    # The mangled names alone show the same, and a kernel of another source is not mistaken for it.
    ours, other = (renamed_kernel(kernel, f"uid{digit * 16}") for digit in "10")
    renamed = renamed_kernel(wrapper, f"uid{'1' * 16}")
    names = [renamed, other, ours, wrapper, kernel, "_ZTS5NamedILi3EE"]
    assert wrapped_kernels(names) == {wrapper: kernel, renamed: ours}
