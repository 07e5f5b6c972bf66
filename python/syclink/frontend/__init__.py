"""What runs before the compiler driver or in place of its tools, and answers build systems."""
