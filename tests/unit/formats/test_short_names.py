import random

import pytest
from syclink.formats.short_names import short_name, shortened

VIEW = "Kokkos::View<double*, Kokkos::LayoutLeft, Kokkos::Device<Kokkos::SYCLDeviceUSMSpace> >"


def wrapped(functor):
    wrapper = (
        f"Kokkos::Impl::SYCLInternal::SYCLFunctionWrapper<{functor}, Kokkos::Impl::Memory, false>"
    )
    return f"Kokkos::Impl::ParallelFor<{wrapper}, Kokkos::RangePolicy<Kokkos::SYCL> >"


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("scale(int)", "scale(int)"),
        (wrapped("main::{lambda(int)#2}"), "main::{lambda#2} in ParallelFor"),
        (
            wrapped(f"heat::step({VIEW})::{{lambda(int)#1}}"),
            "heat::step(...)::{lambda#1} in ParallelFor",
        ),
        (
            wrapped("(anonymous namespace)::Axpy<float>"),
            "(anonymous namespace)::Axpy<float> in ParallelFor",
        ),
        (wrapped(f"Axpy<{VIEW}>"), "Axpy<View<double*, LayoutLeft, Device<...>>> in ParallelFor"),
        (
            wrapped("launch<fill()::{lambda()#1}>(int)::{lambda(sycl::_V1::item<1>)#1}"),
            "fill()::{lambda#1} in ParallelFor",
        ),
    ],
)
def test_users_part_is_kept(name, short):
    assert shortened(name, 60) == short


def test_name_too_long_for_the_library_is_demangled():
    symbol = "_ZTSN6Kokkos3ForIZ4fillvEUliE_" + "N6Kokkos7PaddingE" * 100 + "EE"
    assert short_name(symbol) == "fill()::{lambda#1} in For"


def test_any_text_fits():
    dice = random.Random(1)
    pieces = [*"<>(){},", "a", "std::", "operator<", "->", "lambda", " "]
    for _ in range(500):
        name = "".join(dice.choices(pieces, k=dice.randrange(400)))
        assert len(shortened(name, 40)) <= 40
    assert len(shortened("a<" * 5000, 40)) <= 40
