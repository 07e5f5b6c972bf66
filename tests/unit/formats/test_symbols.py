import pytest
from syclink.formats.symbol_names import demangle, wrapped_kernel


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
