"""Says which cases of a test are only in the full tier."""

import pytest


def full(*values, marks=()):
    """One case for `parametrize`."""
    return pytest.param(*values, marks=[pytest.mark.full, *marks])
