import pytest
from syclink.formats import summary
from syclink.formats.summarize import summarize

MODULE = """target triple = "spir64-unknown-unknown"
%struct.Pair.3 = type { i32, i32 }
@.str.1 = private constant [4 x i8] c"@no\\00"
@knob = addrspace(1) global i32 0 #2
@tile = internal addrspace(3) global i32 undef

define spir_func i32 @exported(i32 %0) #0 !dbg !3 {
  %2 = alloca %struct.Pair.3, !dbg !3
  %3 = call i32 @helper.7(ptr @.str.1, ptr addrspace(3) @tile), !tbaa !1
  ret i32 %3
}
define internal i32 @helper.7(ptr %0) #1 {
  %2 = call i32 @elsewhere(i32 5)
  ret i32 %2
}
declare i32 @elsewhere(i32)
define weak_odr spir_kernel void @K() #0 {
  store i32 1, ptr addrspace(1) @knob
  %1 = call i32 @exported(i32 1)
  ret void
}
define void @OldStyleKernel() {
  ret void
}
attributes #0 = { nounwind "sycl-module-id"="a.cpp" }
attributes #1 = { noinline }
attributes #2 = { "sycl-unique-id"="knob" }
!nvvm.annotations = !{!2}
!1 = !{!"int"}
!2 = !{ptr @OldStyleKernel, !"kernel", i32 1}
!3 = distinct !DISubprogram(line: 4)
"""


def digest(text=MODULE):
    return summarize(text, "").entries["exported"].digest


def test_entries():
    found = summarize(MODULE, "")
    assert [kernel.name for kernel in found.kernels] == ["K", "OldStyleKernel"]
    assert [name for name, entry in found.entries.items() if entry.exported] == ["exported", "knob"]
    assert found.entries["K"].references == (("exported", "helper.7", "elsewhere"),)
    assert found.entries["K"].state == (summary.State(("knob",), local=False, image_scope=False),)
    assert found.entries["exported"].state == ()
    assert summary.decode(summary.encode(found)) == found


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a.cpp", "b.cpp"),
        ("line: 4", "line: 9"),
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
    assert digest(MODULE.replace(old, new)) == digest()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("i32 5", "i32 6"),
        ("@no", "@on"),
        ("{ i32, i32 }", "{ i64, i32 }"),
        ("noinline", "optnone"),
        ('!"int"', '!"float"'),
        ("elsewhere", "another"),
    ],
)
def test_digest_follows_all_that_is_reached(old, new):
    assert old in MODULE
    assert digest(MODULE.replace(old, new)) != digest()


def test_debug_information_is_in_the_context():
    debug = MODULE + "!llvm.dbg.cu = !{!3}\n"
    assert (
        summarize(debug, "").context != summarize(debug.replace("line: 4", "line: 9"), "").context
    )
