"""Seeded programs of SYCL's features, held against plain icpx linking the same objects."""
