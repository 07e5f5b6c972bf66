"""Generated programs on Intel's GPU driver, with plain icpx as the oracle."""

QUICK_SEEDS = (0, 1, 2, 3)
FULL_SEEDS = range(4, 24)
