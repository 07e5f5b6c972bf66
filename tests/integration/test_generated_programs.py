"""Generated programs agree with their oracle, before and after an edit."""

import pytest
from generated import CI_SEEDS, QUICK_SEEDS
from generated.check import check_seed, describe
from support.tiers import full


@pytest.mark.parametrize("seed", [seed if seed in QUICK_SEEDS else full(seed) for seed in CI_SEEDS])
def test_program_agrees_with_the_oracle(seed, tmp_path):
    folder = tmp_path / "program"
    outcome = check_seed(seed, folder)
    if outcome.faults:
        pytest.fail(describe(outcome, folder), pytrace=False)
