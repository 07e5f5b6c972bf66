"""What the compiler's device libraries, its backends and the SYCL runtime supply."""
