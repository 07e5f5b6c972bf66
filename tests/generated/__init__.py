"""Seeded whole programs, held against the same graph built for the host alone by g++."""

CI_SEEDS = range(24)
QUICK_SEEDS = (2, 5, 17, 22)  # between them, every shape of source, graph and linker
