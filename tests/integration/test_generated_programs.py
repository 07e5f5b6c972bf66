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


@pytest.mark.parametrize("system", ["meson", "cmake"])
@pytest.mark.parametrize("seed", [1, 2, *map(full, range(3, 8))])
def test_project_agrees_with_the_oracle(system, seed, tmp_path):
    outcome = check_seed(seed, tmp_path / "program", system)
    if outcome.faults:
        pytest.fail(describe(outcome, tmp_path / "program"), pytrace=False)
