"""Seeded programs of SYCL's features, checked against the manual and against plain icpx."""

# Compiling takes most of the time, so these seeds use few objects and share them.
# test_seeds.py says what they must cover.
QUICK_SEEDS = (
    *(39, 375, 1879, 11107, 17167, 23367),  # shared libraries
    *(131, 1011),  # shared libraries with a sanitizer
    *(16, 17, 38),  # the other shapes
    *(19, 2910, 2911),  # links that must stop
)
FULL_SEEDS = (
    *(seed for seed in range(32) if seed not in QUICK_SEEDS),  # eight recipes, in the four shapes
    1627,  # the address sanitizer
    *(138, 151, 554, 3150, 8319),  # further cases of the rules in findings.py
)
