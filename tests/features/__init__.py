"""Seeded programs of SYCL's features, held against plain icpx linking the same objects."""

CI_SEEDS = range(32)
"""Eight recipes, in the four shapes."""
