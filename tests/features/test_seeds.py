"""The seeds that the tests run cover what they were chosen for."""

from features import FULL_SEEDS, QUICK_SEEDS
from features.catalog import CPU, FAMILIES, JIT, SANITIZERS
from features.draw import SHAPES, SHARED, draw_program
from features.findings import due_errors, due_warnings

QUICK = [draw_program(seed) for seed in QUICK_SEEDS]
BOTH_TIERS = QUICK + [draw_program(seed) for seed in FULL_SEEDS]
EVERY_FAMILY = (*FAMILIES, *SANITIZERS)


def that_run(programs):
    return [program for program in programs if not due_errors(program)]


def without_caller(sources):
    """Names, by their first features, the families whose callers are not among these sources."""
    called = {source.family for source in sources if source.half == "caller"}
    return {family.features[0] for family in EVERY_FAMILY if family not in called}


def test_every_family_runs_with_its_caller():
    quick = (source for program in that_run(QUICK) for source in program.sources)
    # It alone would add a sixth to the quick seeds' time.
    assert without_caller(quick) == {"address sanitizer"}
    both = (source for program in that_run(BOTH_TIERS) for source in program.sources)
    assert without_caller(both) == set()


def test_quick_callers_call_into_a_shared_library():
    shared = [program for program in that_run(QUICK) if program.shape == SHARED]
    consumers = (source for program in shared for source in program.in_executable)
    # A consumer cannot use a library's image-scope variable.
    assert without_caller(consumers) == {"address sanitizer", "image-scope global"}


def test_quick_seeds_run_in_every_shape_and_on_both_targets():
    programs = that_run(QUICK)
    assert {program.shape for program in programs} == set(SHAPES)
    assert {s.flag_set.targets for program in programs for s in program.sources} == {(JIT,), (CPU,)}
    assert any(program.is_linked_cold for program in programs)


def test_quick_seeds_compile_each_source_once():
    sources = {source for program in QUICK for source in program.sources}
    assert len(sources) == len({(source.family, source.half) for source in sources})


def test_every_predicted_finding_occurs():
    def findings_of(programs):
        return {name for each in programs for name in due_errors(each) | due_warnings(each)}

    assert findings_of(BOTH_TIERS) == findings_of(map(draw_program, range(1000)))
