"""What a unit's bitcode is made of, and what its digest for the cache covers."""

import pytest
from support import plans as p
from support.plans import CPU, JIT, archive, function, kernel, link, obj, shared, taken
from syclink import summary
from syclink.formats.stored.prelinked import Member
from syclink.plan.units.virtual_functions import set_suffix

VIRTUAL = {"unsplittable": summary.VIRTUAL_FUNCTIONS}
MAIN = obj("main.o", kernel("K", "f"))


def digest(*line, **choices):
    [unit] = link(*line, **choices).plan.units
    return unit.code.digest


def test_definitions_that_other_slices_use_cannot_be_discarded():
    helpers = p.inline("f", "g", "own"), p.inline("g"), p.static("own"), function("unused")
    code = link(obj("f.o", *helpers), MAIN).unit("K").code
    assert [(each.module.label, each.keep) for each in code.slices] == [
        ("f.o", {"f": "weak_odr", "g": ""}),
        ("main.o", {"K": ""}),
    ]
    library = shared("lib.so", obj("f.o", function("f", "g"), function("g")))
    code = link(MAIN, library).unit("K").code
    assert [(each.keep, each.renamed) for each in code.copied] == [({"f": "", "g": "internal"}, {})]
    assert len(code.slices) == 1


def test_copied_variable_keeps_its_name_and_is_merged():
    library = shared("lib.so", obj("f.o", function("f", "v"), p.device_global("v")))
    [piece] = link(MAIN, library).unit("K").code.copied
    assert (piece.keep["v"], piece.renamed) == ("weak_odr", {})


def test_digest_changes_with_anything_that_can_change_the_images():
    def of(*items, **fields):
        return digest(MAIN, obj("f.o", *items, **fields))

    tables = p.variable("a", body="1"), p.variable("b", body="2")
    private = p.static("a", kind=summary.VARIABLE), p.static("b", kind=summary.VARIABLE)
    digests = [
        of(function("f")),
        of(function("f", body="edited")),
        of(function("f", spelling="other names")),
        of(p.weak("f")),
        of(function("f"), context="other flags"),
        digest(obj("f.o", function("f")), MAIN),
        digest(MAIN, shared("lib.so", obj("f.o", function("f")))),
        digest(obj("main.o", kernel("K", "f"), function("f"))),
        digest(obj("main.o", kernel("K", "f"), function("f"), targets=[CPU])),
        *(
            of(function("f", "a", "b"), *each[::step])
            for each in (tables, private)
            for step in (1, -1)
        ),
        *(of(function("f", "a", "b"), *map(function, names)) for names in ("ab", "ba")),
        *(of(function("f", name, body="g"), p.inline(name, body="h")) for name in ("g.1", "g.2")),
    ]
    assert len(set(digests)) == len(digests)


def test_digest_has_the_order_of_the_source_files_but_not_their_names():
    def of(one, other):
        return digest(obj("a.o", kernel("A", source=one)), obj("b.o", kernel("B", source=other)))

    assert of("a.cpp", "b.cpp") == of("x.cpp", "y.cpp") != of("b.cpp", "a.cpp")


def test_digest_ignores_what_cannot_change_the_images():
    def of(*items, label="f.o"):
        return digest(MAIN, obj(label, *items))

    assert of(function("f")) == of(function("unused"), function("f"), label="moved/g.o")
    assert len({of(function("f", n), p.static(n, body="own")) for n in ("own.1", "own.2")}) == 1
    for make in (p.inline, p.static):
        assert len({of(function("f", "a", "b"), *map(make, names)) for names in ("ab", "ba")}) == 1
    declared = [[function(n, linkage=summary.DECLARED) for n in ns] for ns in ("ab", "ba")]
    callees = obj("ab.o", function("a"), function("b"))
    assert len({digest(obj("a.o", kernel("K", "a", "b"), *d), callees) for d in declared}) == 1


def test_digest_says_whether_a_copied_constant_is_merged():
    source = obj("f.o", function("f", "table"), p.variable("table"))
    visible, hidden = (shared("lib.so", source, hides=names) for names in ([], ["table"]))
    assert digest(MAIN, visible) != digest(MAIN, hidden)


def virtuals(*items, name="K", uses=(), targets=(JIT,)):
    items = kernel(name, *uses, source=name), function("v", indirect=True), *items
    return obj(f"{name}.o", *items, targets=targets, **VIRTUAL)


def test_virtual_functions_are_linked_though_no_kernel_names_them():
    other = obj("other.o", function("w", indirect=True), function("unused"))
    assert sorted(link(virtuals(), other).origins()) == ["K", "v", "w"]
    assert sorted(link(obj("a.o", kernel("K")), other).origins()) == ["K"]


def test_spirv_image_with_virtual_functions_gets_names_of_its_own():
    items = (
        p.variable("table"),
        p.variable("own", linkage=summary.INTERNAL),
        p.variable("local", is_work_group=True),
        p.variable("counter", state=summary.STATE),
        p.variable("alias", is_alias=True),
        p.variable("__reserved"),
    )
    uses = [each.symbol.name for each in items]
    unit = link(virtuals(*items, uses=uses)).unit("K")
    assert (unit.code.private, unit.code.prelinked_virtuals) == ({"table"}, set())
    assert "" != unit.code.suffix != link(virtuals(name="Other")).unit("Other").code.suffix
    assert set_suffix(unit) == ""
    native = link(virtuals(targets=[CPU])).unit("K", CPU)
    assert (native.code.suffix, bool(set_suffix(native))) == ("", True)


def test_unit_without_virtual_functions_keeps_its_names():
    main = obj("main.o", kernel("K", "v", weight=100_000), function("v", indirect=True))
    made = link(main, obj("other.o", kernel("Other")))
    assert (bool(made.unit("K").code.suffix), made.unit("Other").code.suffix) == (True, "")


def test_virtual_function_that_a_prelinked_image_may_have_is_renamed_too():
    main = obj("main.o", kernel("K", "v"), **VIRTUAL)
    plain = archive("lib.a", obj("v.o", function("v", indirect=True)))
    assert link(main, plain).unit("K").code.prelinked_virtuals == set()
    assert link(main, p.prelinked(plain)).unit("K").code.prelinked_virtuals == {"v"}
    other_target = archive("cpu.a", obj("v.o", function("v", indirect=True), targets=[CPU]))
    assert link(main, plain, p.prelinked(other_target)).unit("K").code.prelinked_virtuals == set()
    first_format = archive("lib.a", plain.members[0]._replace(prelinked=Member()))
    assert link(main, first_format).unit("K").code.prelinked_virtuals == {"v"}
    assert digest(main, plain) != digest(main, p.prelinked(plain))
    calling = p.prelinked(archive("user.a", taken(obj("a.o", kernel("A", "v")))), plain)
    assert link(main, calling, plain).unit("K").code.prelinked_virtuals == {"v"}


@pytest.mark.parametrize(
    ("target", "drawing", "split"),
    [(JIT, 0, "auto"), (CPU, 1, "off"), (CPU, 2, "auto")],
)
def test_virtual_functions_make_one_image_unless_that_merges_rands_state(target, drawing, split):
    line = (virtuals(name=f"K{n}", uses=["rand"] * (n < drawing), targets=[target]) for n in (0, 1))
    assert link(*line).unit("K0", target).split == split


def test_spirv_is_one_image_only_if_a_kernel_constructs_an_object_in_another_source():
    making = obj("make.o", function("make", "v"), function("v", indirect=True), **VIRTUAL)
    main = obj("main.o", kernel("K", "make"), kernel("Common"))
    assert link(main, making).unit("K").split == "off"
    assert link(main, making, obj("draw.o", kernel("D", "rand"))).unit("K").split == "auto"
    library = p.shared("lib.so", obj("lib.o", kernel("Common")))
    assert link(main, making, library).unit("K").split == "auto"


def test_inline_virtual_function_cannot_be_discarded_even_if_a_kernel_calls_it():
    main = obj("main.o", kernel("K", "v"), p.inline("v", indirect=True), **VIRTUAL)
    assert link(main).unit("K").code.slices[0].keep["v"] == "weak_odr"


def test_digest_says_whether_a_definition_may_be_discarded():
    items = kernel("K", "v"), p.inline("v", indirect=True)
    one, other = (obj("a.o", *items, targets=[CPU], **fields) for fields in ({}, VIRTUAL))
    assert digest(one) != digest(other)
