"""Programs of SYCL's features print what they print when plain icpx links the same objects."""

import pytest
from features import CI_SEEDS
from features.check import check_seed, describe


@pytest.mark.parametrize("seed", CI_SEEDS)
def test_program_agrees_with_plain_icpx(seed, tmp_path):
    folder = tmp_path / "program"
    outcome = check_seed(seed, folder)
    if outcome.faults:
        pytest.fail(describe(outcome, folder), pytrace=False)
