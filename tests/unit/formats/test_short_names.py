import random

import pytest
from syclink.formats.short_names import short_name, shortened, templates_of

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
    assert shortened([name], 60) == [short]


def launched(namespace, function):
    """A kernel as AMReX names it, here with a lambda from the framework's own function."""
    box = f"{namespace}::Box"
    body = f"{namespace}::Array<{box}>::{function}<{box}, 0>(double)::{{lambda(int)#1}}"
    launch = f"{namespace}::ParallelFor<256, int, {body}, 1, void>({namespace}::Info const&)"
    return f"{launch}::{{lambda(sycl::_V1::handler&)#1}}::operator()() const::{{lambda()#1}}"


@pytest.mark.parametrize("namespace", ["amrex", "any_other"])
def test_frameworks_own_operations_are_told_apart(namespace):
    names = [launched(namespace, "Saxpy"), launched(namespace, "Xpay")]
    for shown in (shortened(names, 70), templates_of(names)):
        assert [("Saxpy" in each, "Xpay" in each) for each in shown] == [(1, 0), (0, 1)]


def test_lambda_is_not_passed_over_for_a_rarer_argument_of_its_function():
    names = [
        launched("amrex", "Fill").replace("Array<amrex::Box>", f"Array<amrex::{n}>") for n in "AB"
    ]
    assert all("Fill" in each for each in shortened(names, 80))


def test_functors_in_the_wrappers_namespace_are_told_apart():
    names = [wrapped(f"Kokkos::Impl::{each}<{VIEW}>") for each in ("ViewFill", "ViewCopy")]
    assert templates_of(names) == ["Kokkos::Impl::ViewFill<...>", "Kokkos::Impl::ViewCopy<...>"]


def test_kernels_own_template_is_not_taken_for_a_wrapper():
    names = [f"app::{each}<{VIEW}, {VIEW}>" for each in ("Gemm", "Axpy")]
    assert templates_of(names) == ["app::Gemm<...>", "app::Axpy<...>"]


def test_difference_that_is_too_deep_to_show_is_added():
    views = [VIEW, VIEW.replace("Left", "Right")]
    names = [wrapped(f"Axpy<Pair<Pair<{view}, int>, long>, {VIEW}>") for view in views]
    shown = shortened(names, 50)
    assert [each.rpartition(" ")[2] for each in shown] == ["[LayoutLeft]", "[LayoutRight]"]
    assert all(each.startswith("Axpy") for each in shown)


def test_drawn_names_that_differ_in_one_argument_are_shown_apart():
    dice = random.Random(2)

    def drawn(depth):
        arguments = [drawn(depth - 1) for _ in range(dice.randint(1, 3))] if depth else []
        name = f"{dice.choice('ab')}::Name{dice.randrange(6)}"
        return f"{name}<{', '.join(arguments)}>" if arguments else f"{name}@"

    for _ in range(100):
        parts = drawn(4).split("@")
        at = dice.randrange(1, len(parts))
        names = ["".join([*parts[:at], ending, *parts[at:]]) for ending in "xyz"]
        assert len(set(shortened(names, 60))) == 3, names


def test_name_too_long_for_the_library_is_demangled():
    symbol = "_ZTSN6Kokkos3ForIZ4fillvEUliE_" + "N6Kokkos7PaddingE" * 100 + "EE"
    assert short_name(symbol) == "fill()::{lambda#1} in For"


def test_any_text_fits():
    dice = random.Random(1)
    pieces = [*"<>(){},", "a", "std::", "operator<", "->", "lambda", " "]
    for _ in range(500):
        name = "".join(dice.choices(pieces, k=dice.randrange(400)))
        assert max(map(len, shortened([name, f"b<{name}>", f"{name}<c>"], 40))) <= 40
    assert len(shortened(["a<" * 5000], 40)[0]) <= 40
