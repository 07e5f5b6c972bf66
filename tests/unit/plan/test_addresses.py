"""Kernels that can see a constant's address stay in one image, as the compiler has them."""

import pytest
from support import plans as p
from support.bitcode import assemble, summary_of
from support.plans import CPU, archive, function, kernel, link, obj

HEAVY = 1_000_000


def cut(*items):
    return link(obj("a.o", p.variable("tag"), *items, targets=[CPU])).units(CPU)


def user(name, *uses):
    return kernel(name, *uses, weight=HEAVY)


def test_source_is_cut_only_between_kernels_that_do_not_share_an_address():
    show, read = function("show", "tag", exposes=("tag",)), function("read", "tag")
    other = function("other", "tag", exposes=("tag",))
    kernels = user("A", "show"), user("B", "other"), user("C", "read"), user("D", "read")
    assert cut(show, read, other, *kernels) == ["A B", "C", "D"]


def test_two_constants_join_nothing():
    one, two = function("f", "tag", exposes=("tag",)), function("g", "t2", exposes=("t2",))
    assert cut(p.variable("t2"), one, two, user("A", "f"), user("B", "g")) == ["A", "B"]


@pytest.mark.parametrize(("split", "findings"), [("auto", []), ("off", ["prelinked-mismatch"])])
def test_prelinked_kernels_cannot_share_an_address_with_the_programs(split, findings):
    items = p.variable("tag", linkage="linkonce_odr"), p.inline("f", "tag", exposes=("tag",))
    members = p.prelinked(archive("lib.a", p.taken(obj("a.o", kernel("A", "f"), *items))))
    assert link(obj("main.o", kernel("K", "f"), *items), members, split=split).findings == findings


@pytest.mark.parametrize(
    ("code", "is_exposed"),
    [
        ("%v = load i32, ptr @tag\n store i32 %v, ptr %p", False),
        ("%a = getelementptr i32, ptr @tag, i64 %i\n %v = load i32, ptr %a", False),
        ("%a = select i1 %c, ptr @tag, ptr %p\n %v = load i32, ptr %a", False),
        ("call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr @tag, i64 4, i1 false)", False),
        ("store ptr @tag, ptr %p", True),
        ("store ptr getelementptr (i8, ptr @tag, i64 4), ptr %p", True),
        ("%e = icmp eq ptr %p, @tag", True),
        ("%a = select i1 %c, ptr @tag, ptr %p\n store ptr %a, ptr %p", True),
        ("%n = ptrtoint ptr @tag to i64\n store i64 %n, ptr %p", True),
        ("call void @callee(ptr @tag)", True),
    ],
)
def test_which_uses_expose_an_address(code, is_exposed):
    text = f"""@tag = linkonce_odr constant [4 x i32] zeroinitializer
    declare void @callee(ptr)
    declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
    define void @f(ptr %p, i64 %i, i1 %c) {{\n {code}\n ret void }}"""
    assert summary_of(assemble(text)).symbols["f"].exposes == ("tag",) * is_exposed
