// No source includes this. compile/outer_cache.py shows it to a compiler cache for the word __TIME__.
