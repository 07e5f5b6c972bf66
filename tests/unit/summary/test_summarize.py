import random

import pytest
from support.bitcode import assemble, rewritten, sample, summary_of
from syclink import limits, summary
from syclink.errors import InputError, SyclinkError
from syclink.formats.llvm import module as layout
from syclink.summary import workers
from syclink.summary.merkle import components

MODULE = """target triple = "spir64-unknown-unknown"
%struct.Pair.3 = type { i32, i32 }
@.str.1 = private constant [4 x i8] c"@no\\00"
@knob = addrspace(1) global i32 0 #2
@tile = internal addrspace(3) global i32 undef
@count = internal global i32 0
@nickname = alias i32 (i32), ptr @exported

define spir_func i32 @exported(i32 %0) #0 {
  %2 = alloca %struct.Pair.3
  %3 = call i32 @helper.7(ptr @.str.1, ptr addrspace(3) @tile), !note !1
  ret i32 %3
}
define internal i32 @helper.7(ptr %0, ptr addrspace(3) %1) #1 {
  %3 = call i32 @elsewhere(i32 5)
  %4 = call i32 @helper.9()
  ret i32 %3
}
define internal i32 @helper.9() {
  ret i32 8
}
define internal ptr @counter() {
  ret ptr @count
}
declare i32 @elsewhere(i32)
define weak_odr spir_kernel void @K() #0 {
  store i32 1, ptr addrspace(1) @knob
  %1 = call i32 @exported(i32 1)
  ret void
}
define void @OldStyleKernel() {
  %1 = call ptr @counter()
  ret void
}
attributes #0 = { nounwind "sycl-module-id"="a.cpp" }
attributes #1 = { noinline }
attributes #2 = { "sycl-unique-id"="knob" }
!nvvm.annotations = !{!2}
!1 = !{!"int"}
!2 = !{ptr @OldStyleKernel, !"kernel", i32 1}
"""


def summarize(text=MODULE):
    content = assemble(text).read()
    job = workers.Job("module", len(content), lambda: content)
    return summary.decode(*workers.summarize_all([job], 1))


def test_symbols():
    found = summarize()
    symbols = found.symbols
    assert list(found.kernels) == ["K", "OldStyleKernel"]
    assert {name for name, each in symbols.items() if each.exported} == {
        *("exported", "knob", "nickname")
    }
    assert {name for name, each in symbols.items() if each.state} == {"knob", "count"}
    assert {name for name, each in symbols.items() if each.has_local_state} == {
        *("count", "counter", "OldStyleKernel")
    }
    assert symbols["K"].mentions == ("knob", "exported")
    assert symbols["nickname"].mentions == symbols["exported"].mentions
    assert found.names(summary.NEEDED) == ["elsewhere"]
    assert [kernel.calls for kernel in found.kernels.values()] == [("elsewhere",), ()]
    assert summary.decode(summary.encode(found)) == found


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a.cpp", "b.cpp"),
        (".str.1", ".str.8"),
        ("helper.7", "helper"),
        ("Pair.3", "Pair.12"),
        ("!1", "!41"),
        ("#1", "#9"),
        ("store i32 1", "store i32 2"),
    ],
)
def test_digest_ignores_what_is_not_the_functions_code(old, new):
    assert old in MODULE
    edited = summarize(MODULE.replace(old, new))
    assert edited.symbols["exported"].digest == summarize().symbols["exported"].digest


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("i32 5", "i32 6"),
        ("i32 8", "i32 9"),
        ("@no", "@on"),
        ("{ i32, i32 }", "{ i64, i32 }"),
        ("noinline", "cold"),
        ('!"int"', '!"float"'),
        ("elsewhere", "another"),
        ("tile", "another"),
    ],
)
def test_digest_follows_all_that_is_reached(old, new):
    assert old in MODULE
    before, after = summarize(), summarize(MODULE.replace(old, new))
    assert after.symbols["exported"].digest != before.symbols["exported"].digest
    assert after.kernels["K"].digest != before.kernels["K"].digest


WORK_GROUP_MEMORY = """
@WGLocalMem.{0} = internal addrspace(3) global i32 undef
@WGLocalMem.{1} = internal addrspace(3) global i32 undef
define internal ptr addrspace(3) @one() {{ ret ptr addrspace(3) @WGLocalMem.{0} }}
define {3} ptr addrspace(3) @two() {{ ret ptr addrspace(3) @WGLocalMem.{2} }}
define void @exported() {{
  call ptr addrspace(3) @one()
  call ptr addrspace(3) @two()
  ret void
}}
"""


@pytest.mark.parametrize("linkage", ["internal", "linkonce_odr"])
def test_work_group_variables_count_by_identity_and_not_by_number(linkage):
    separate, renumbered, shared = (
        summarize(WORK_GROUP_MEMORY.format(*numbers, linkage)).symbols["exported"].digest
        for numbers in ((1, 2, 2), (8, 5, 5), (1, 2, 1))
    )
    assert separate == renumbered != shared


def in_processes(view, monkeypatch):
    monkeypatch.setattr(workers, "_BYTES_PER_PROCESS", 1)
    return summary.decode(*workers.summarize_all([workers.Job("module", view.size, view.read)], 5))


@pytest.mark.parametrize("name", ["plain", "debug"])
def test_module_that_several_processes_read_gets_the_same_summary(name, monkeypatch):
    assert in_processes(sample(name), monkeypatch) == summary_of(sample(name))


def test_damage_that_another_process_finds_names_the_file(monkeypatch):
    def drop_return(block, records):
        if block == layout.FUNCTION_BODY and (10, []) in records:
            records.remove((10, []))

    with pytest.raises(SyclinkError, match=r"^module: .*the blocks that it declares"):
        in_processes(rewritten(assemble(MODULE), drop_return), monkeypatch)


def test_components_against_a_plain_search():
    for seed in range(200):
        generator = random.Random(seed)
        edges = [generator.sample(range(12), generator.randrange(3)) for _ in range(12)]

        def reached(start, edges=edges):
            found = [start]
            for node in found:
                found += [child for child in edges[node] if child not in found]
            return set(found)

        seen = set()
        for component in components([0, 1], edges.__getitem__):
            first = component[0]
            assert set(component) == {node for node in reached(first) if first in reached(node)}
            assert seen.isdisjoint(component)
            seen.update(component)
            assert reached(first) <= seen
        assert seen == reached(0) | reached(1)


def test_running_out_of_time_is_not_called_damage(monkeypatch):
    def endless():
        while True:
            pass

    monkeypatch.setattr(limits, "PARSE_SECONDS", 0.01)
    with pytest.raises(InputError, match=r"^slow: reading its device code took over"):
        workers.summarize_all([workers.Job("slow", 0, endless)], 1)
