"""Programs of SYCL's features print the right values, or get the findings that are due."""

import pytest
from features import FULL_SEEDS, QUICK_SEEDS
from features.check import check_seed, describe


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
