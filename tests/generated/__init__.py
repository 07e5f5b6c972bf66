"""Seeded whole programs, held against the same graph built for the host alone by g++."""

CI_SEEDS = range(24)
