"""A compiler driver's command line, its options, and finding it. Every link imports this."""
