"""GPU images hold the callee that the host linker chooses, and no other."""

import pytest
from support import objects as o
from support.commands import archive, link, shared
from support.machine_code import marked, marks_in

INTEL = "intel_gpu_pvc"
WEAK = "__attribute__((weak))"


@pytest.fixture(params=[o.NVIDIA, o.AMD, INTEL])
def target(request):
    if request.param == INTEL:
        o.needs_ocloc()
    return request.param


def scale(number, target, **macros):
    return o.function("scale", marked(number), target, **macros)


def chosen(target, *inputs):
    kernel = o.compiled("quick_kernel.cpp", target, RESULT="scale(x)")
    link("-shared", kernel, *inputs, output="consumer.so")
    return marks_in("consumer.so")


@pytest.mark.quick_cases(3)
@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_the_first_of_two_shared_libraries(target, order):
    libraries = [word for n in order for word in shared(f"scale{n}", scale(n, target))]
    assert chosen(target, *libraries) == {order[0]}


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
def test_the_first_of_two_static_libraries(target, order):
    libraries = [archive(f"libscale{n}.a", scale(n, target)) for n in order]
    assert chosen(target, *libraries) == {order[0]}


@pytest.mark.full
def test_an_object_over_an_earlier_shared_library(target):
    assert chosen(target, *shared("scale", scale(1, target)), scale(2, target)) == {2}


@pytest.mark.quick_cases(1)
@pytest.mark.parametrize("step", [1, -1])
def test_strong_over_weak(target, step):
    objects = [scale(3, target, LINKAGE=WEAK), scale(1, target)]
    assert chosen(target, *objects[::step]) == {1}
