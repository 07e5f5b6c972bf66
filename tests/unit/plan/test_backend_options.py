"""Backend options follow their kernels, and those that cannot take effect are reported."""

import pytest
from support import plans as p
from support.plans import CPU, JIT, PVC, archive, kernel, link, obj, taken
from syclink.driver import recorded_options
from syclink.driver.backend_options import BackendOptions
from syclink.driver.device_flags import DeviceFlags
from syclink.formats.images.coverage import MadeFor
from syclink.plan.request import OutputKind

UNUSED, MIXED = "unused-backend-options", "mixed-backend-options"
FAST, EXACT = "spir64=-fast", "spir64=-exact"
AVX2, AVX512 = "spir64_x86_64=-march=avx2", "spir64_x86_64=-march=avx512"


def source(name, *options, uses=(), targets=(JIT,)):
    flags = recorded_options.compile_flags(options)
    attribute = flags[-1].split("=", 2)[2] if flags else ""
    return obj(f"{name}.o", kernel(name, *uses), targets=targets, backend_options=attribute)


def given(*options):
    return BackendOptions(DeviceFlags().with_options(options), options)


def options_of(made, target=JIT):
    units = (unit for unit in made.plan.units if unit.code.target == target)
    return {" ".join(sorted(dict(unit.kernels))): unit.kind.backend_options for unit in units}


def test_kernels_are_grouped_only_with_those_that_have_the_same_options():
    made = link(source("A", FAST), source("B"), source("C", FAST))
    assert (options_of(made), made.findings) == ({"A C": (FAST,), "B": ()}, [])
    assert options_of(link(source("A", FAST), source("B"), backend=given(FAST))) == {"A B": ()}


def test_profile_applies_to_the_link_only_if_a_plain_object_was_compiled_with_it():
    backend = BackendOptions(profile=(FAST,))
    made = link(source("A", FAST, EXACT), source("B"), backend=backend)
    assert options_of(made) == {"A": (EXACT, FAST), "B": (FAST,)}
    made = link(archive("lib.a", taken(source("A", FAST))), source("B"), backend=backend)
    assert options_of(made) == {"A": (FAST,), "B": ()}


@pytest.mark.parametrize("image_scope", [False, True])
def test_only_an_image_scope_variable_forces_different_options_into_one_unit(image_scope):
    line = source("A", FAST, uses=["v", "f"]), source("B", EXACT, uses=["v", "f"])
    made = link(*line, obj("v.o", p.device_global("v", image_scope), p.function("f")))
    if image_scope:
        assert options_of(made) == {"A B": (FAST, EXACT)}
        assert made.finding(MIXED).files == ("A.o", "B.o")
    else:
        assert (options_of(made), made.findings) == ({"A": (FAST,), "B": (EXACT,)}, [])


def test_all_cpu_code_is_built_for_the_oldest_processor_named():
    new, old, plain = (
        source(name, *options, targets=[CPU])
        for name, options in (("A", [AVX512]), ("B", [AVX2]), ("C", []))
    )
    made = link(new, old, plain)
    assert set(options_of(made, CPU).values()) == {(AVX2,)}
    assert made.finding(MIXED).files == ("A.o", "B.o")
    assert link(new, plain).findings == []
    images = MadeFor((CPU,), frozenset(["-march=avx2"]))
    made = link(new, p.finished("done.o", kernel("D"), targets=[CPU], made_for=images))
    assert (options_of(made, CPU)["A"], made.findings) == ((AVX2,), [MIXED])
    both = source("A", AVX512, targets=[JIT, CPU]), source("B", AVX2, targets=[JIT, CPU])
    assert link(*both, targets=[JIT]).findings == []


def test_option_for_a_target_with_no_code_is_reported():
    assert link(source("A"), backend=given(AVX2, FAST)).finding(UNUSED).files == ("app",)
    assert link(source("A", AVX2)).finding(UNUSED).files == ("app",)
    assert link(archive("lib.a", taken(source("A", AVX2)))).finding(UNUSED).files == ("lib.a",)
    both = source("A", targets=[JIT, CPU])
    assert link(both, targets=[JIT], backend=given(AVX2)).findings == [UNUSED]


def test_option_is_not_reported_where_a_later_link_or_an_archive_may_use_it():
    for made in (
        link(obj("f.o", p.function("f")), backend=given(AVX2)),
        link(source("A"), archive("lib.a", source("B", targets=[CPU])), backend=given(AVX2)),
        link(source("A"), archive("lib.a", source("B", AVX2))),
        link(source("A"), backend=given(AVX2), kind=OutputKind.PRELINKED_ARCHIVE),
        link(source("A"), backend=given(AVX2), kind=OutputKind.FINISHED_OBJECT),
    ):
        assert made.findings == []


def test_option_that_finished_images_were_not_built_with_is_reported():
    def done(name, *options):
        images = MadeFor((PVC,), frozenset(options))
        return p.finished(f"{name}.o", kernel(name), targets=[PVC], made_for=images)

    line = done("A"), done("B", "-large"), done("C")
    made = link(*line, backend=given("intel_gpu_pvc=-options -large"))
    assert made.finding(UNUSED).files == ("A.o", "C.o")
