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
@pytest.mark.xfail(strict=True, raises=AssertionError, reason="Syclink refuses these needlessly")
@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(1482, id="function pointers ahead of time, prelinked"),
        pytest.param(1274, id="memory sanitizer with split mode off, prelinked"),
        pytest.param(10691, id="thread sanitizer with split mode off, shared"),
    ],
)
def test_seed_with_a_known_fault(seed, tmp_path):
    """The manual announces no finding for these, and with --allow they print the right values."""
    assert check_seed(seed, tmp_path / "program").faults == []
