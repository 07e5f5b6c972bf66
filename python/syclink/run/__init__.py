"""A link from end to end: inputs, units, generated objects and the host link."""
