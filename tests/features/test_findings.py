"""The prediction of findings, and the judgement of a link, without a compiler."""

import pytest

from features import check
from features.build import LinkFailed
from features.catalog import FAMILIES, FLAG_SETS
from features.draw import ARCHIVE, OBJECTS, PRELINKED, SHARED, SPLIT_FLAG, Program, Source
from features.findings import due_errors, due_warnings

LTO, STATE, MISMATCH = "lto-object", "shared-device-state", "prelinked-mismatch"
UNCALLABLE = "uncallable-export"


def halves(stem, flags="optimized", caller_flags=None):
    family = next(each for each in FAMILIES if each.stem == stem)
    flag_sets = {each.name: each for each in FLAG_SETS}
    caller = Source(family, "caller", flag_sets[caller_flags or flags])
    return Source(family, "library", flag_sets[flags]), caller


def program_of(sources, shape, split="off", in_library=("library",)):
    members = tuple(each for each in sources if each.half in in_library and shape != OBJECTS)
    return Program(sources, (SPLIT_FLAG + split,), shape, members, is_linked_cold=False)


def errors_by_shape(sources, **more):
    shapes = OBJECTS, ARCHIVE, PRELINKED, SHARED
    errors = {shape: due_errors(program_of(sources, shape, **more)) for shape in shapes}
    return {shape: names for shape, names in errors.items() if names}


def test_lto_object_is_due_only_in_an_archive():
    assert errors_by_shape(halves("names", "lto")) == {ARCHIVE: {LTO}, PRELINKED: {LTO}}
    assert errors_by_shape(halves("names", "fat-lto", caller_flags="lto")) == {}


def test_lto_object_hides_later_errors():
    assert errors_by_shape(halves("image_scope", "lto"))[PRELINKED] == {LTO}


def test_image_scope_variable_cannot_leave_its_library():
    sources = halves("image_scope")
    assert errors_by_shape(sources) == {PRELINKED: {STATE}, SHARED: {STATE}}
    assert errors_by_shape(sources, in_library=("library", "caller")) == {}
    assert errors_by_shape(sources[:1]) == {}


def test_rand_is_refused_only_where_one_image_is_promised():
    sources = halves("random")
    assert errors_by_shape(sources) == {PRELINKED: {MISMATCH}, SHARED: {STATE}}
    assert errors_by_shape(sources, split="auto") == {}
    assert errors_by_shape(sources, in_library=("library", "caller")) == {}


def test_virtual_functions_cannot_leave_prelinked_machine_code():
    assert errors_by_shape(halves("virtuals", "ahead-of-time")) == {PRELINKED: {MISMATCH}}
    assert errors_by_shape(halves("virtuals")) == {}


def test_two_errors_can_be_due():
    assert errors_by_shape(halves("random") + halves("image_scope"))[PRELINKED] == {MISMATCH, STATE}


@pytest.mark.parametrize(
    ("sources", "shape", "warnings"),
    [
        (halves("image_scope")[:1], SHARED, {UNCALLABLE}),
        (halves("image_scope")[:1], PRELINKED, set()),
        (halves("image_scope", "no-rdc")[:1], SHARED, set()),
        (halves("names") + halves("globals", "ahead-of-time"), OBJECTS, {"missing-target"}),
        (halves("names") + halves("globals", "two-targets"), OBJECTS, set()),
        (halves("names", "ahead-of-time"), OBJECTS, set()),
    ],
)
def test_due_warnings(sources, shape, warnings):
    assert due_warnings(program_of(sources, shape)) == warnings


@pytest.fixture
def outcome_of(monkeypatch, tmp_path):
    """Checks a program whose links and runs give what the test says, in every draw."""

    def outcome_of(program, errors=(), warnings=(), values=None, plain_is_right=True):
        right = {label: str(value) for label, value in program.right_values.items()}

        class Build:
            def __init__(self, program, objects, folder, log):
                folder.mkdir()
                lines = [f"syclink: warning[{name}]: text" for name in warnings]
                lines += [f"syclink: error[{name}]: text" for name in errors]
                self.messages = "\n".join(lines)

            def link(self):
                if errors:
                    raise LinkFailed(self.messages)

            def values(self):
                return right | (values or {})

        plain = right if plain_is_right else {"link": "failed"}
        monkeypatch.setattr(check, "draw_program", lambda seed, redraws: program)
        monkeypatch.setattr(check.store, "object_of", lambda source: source)
        monkeypatch.setattr(check, "SyclinkBuild", Build)
        monkeypatch.setattr(check, "oracle_of", lambda program: (list(program.sources), plain))
        return check.check_seed(0, tmp_path / "program")

    return outcome_of


RUNS = program_of(halves("globals"), SHARED)
WARNS = program_of(halves("image_scope")[:1], SHARED)
STOPS = program_of(halves("image_scope"), SHARED)


def test_program_with_the_right_values_passes(outcome_of):
    assert outcome_of(RUNS).agrees


def test_due_error_passes(outcome_of):
    outcome = outcome_of(STOPS, errors=[STATE], warnings=[UNCALLABLE])
    assert (outcome.findings, outcome.faults) == ([STATE], [])


@pytest.mark.parametrize("plain_is_right", [True, False])
def test_undue_error_fails_whatever_plain_icpx_does(outcome_of, plain_is_right):
    outcome = outcome_of(RUNS, errors=[STATE], plain_is_right=plain_is_right)
    assert outcome.faults[0] == f"{STATE} is reported, but by the manual it is not due"
    assert not outcome.redrawn


@pytest.mark.parametrize(
    ("program", "errors", "warnings", "fault"),
    [
        (STOPS, [STATE, MISMATCH], [], f"{MISMATCH} is reported"),
        (STOPS, [], [UNCALLABLE], f"{STATE} is due"),
        (RUNS, [], [UNCALLABLE], f"{UNCALLABLE} is reported"),
        (WARNS, [], [], f"{UNCALLABLE} is due"),
    ],
)
def test_other_findings_than_the_due_ones_fail(outcome_of, program, errors, warnings, fault):
    assert outcome_of(program, errors, warnings).faults[0].startswith(fault)


def test_failure_that_names_no_finding_fails(outcome_of):
    assert outcome_of(STOPS, errors=[""]).faults[0].startswith("the link failed with no finding")


def test_wrong_value_fails(outcome_of):
    outcome = outcome_of(RUNS, values={"plain global: caller": "-1000"})
    assert outcome.faults == ["'plain global: caller' is -1000, but 23 in the oracle"]


def test_program_that_plain_icpx_gets_wrong_too_is_drawn_again(outcome_of):
    outcome = outcome_of(RUNS, values={"exit status": "1"}, plain_is_right=False)
    assert len(outcome.redrawn) == check.MOST_REDRAWS
    assert outcome.faults[0].startswith("plain icpx gets every draw wrong")
