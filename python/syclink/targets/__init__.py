"""Device targets: spellings, canonical names and what runs where."""
