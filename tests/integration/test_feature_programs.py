"""Programs of SYCL's features print the right values, or get the findings that are due."""

import pytest
from features import FULL_SEEDS, QUICK_SEEDS, store
from features.catalog import FAMILIES, FLAG_SETS
from features.check import check_seed, describe
from features.draw import Source
from support.commands import plan, run


def passing_outcome(seed, folder):
    outcome = check_seed(seed, folder)
    if outcome.faults:
        pytest.fail(describe(outcome, folder), pytrace=False)
    return outcome


@pytest.mark.parametrize("seed", QUICK_SEEDS)
def test_quick_seed(seed, tmp_path):
    outcome = passing_outcome(seed, tmp_path / "program")
    assert not outcome.redrawn, "these seeds were chosen for what their first draws cover"


@pytest.mark.full
@pytest.mark.parametrize("seed", FULL_SEEDS)
def test_further_seed(seed, tmp_path):
    passing_outcome(seed, tmp_path / "program")


@pytest.mark.full
@pytest.mark.parametrize("seed", [1274, 10691], ids=["memory, prelinked", "thread, shared"])
def test_sanitizers_variable_is_no_state_that_needs_one_image(seed, tmp_path):
    outcome = passing_outcome(seed, tmp_path / "program")
    assert (outcome.program.split, outcome.findings) == ("off", [])


@pytest.mark.full
def test_source_that_is_drawn_with_shortcuts_takes_them_all(tmp_path):
    two_targets = next(each for each in FLAG_SETS if len(each.targets) == 2)
    source = Source(FAMILIES[1], "library", two_targets.with_shortcuts)
    command = *store.compile_command(source), "-o", tmp_path / "k.o"
    run(*command, cwd=store.SOURCES, env={"SYCLINK_LOG": tmp_path / "log"})
    for step in ("device pass has", "host pass has cmake", "is that of", "no code for kernels"):
        assert step in (tmp_path / "log").read_text()
    units = plan("-shared", tmp_path / "k.o")["units"]
    assert sum(each["target"] == "spir64" for each in units) > 1
