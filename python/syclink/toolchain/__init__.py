"""The only place that knows a compiler's flags, tools and versions."""
