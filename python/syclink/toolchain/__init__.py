"""The only place that knows a compiler's flags, tools, libraries and releases.

`compiler.Compiler` is the interface to an installed compiler. `discovery` finds one. `driver_line`,
`driver_options`, `device_flags` and `runtime_names` serve links that have no compiler at hand.
"""
