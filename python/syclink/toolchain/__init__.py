"""Everything that depends on an installed SYCL compiler: its tools, libraries and releases."""
