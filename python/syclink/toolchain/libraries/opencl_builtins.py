"""Recognises the builtins of OpenCL C and of Intel's GPUs, which programs declare by hand.

A SPIR-V image is compiled only when it runs, so no tool can tell at link time whether a function
that it leaves undefined exists. A device finds a builtin by its mangled name, so the name and the
parameters must both be right. Builtins with a common name, such as `dot` or `step`, are left out,
so that a program's own missing function is not mistaken for one.
"""

import re

from syclink.formats.symbol_names import base_name, demangle_short

# Parameters, as the demangler spells them.
_UINT, _SIZE = "unsigned int", "unsigned long"
_SCALAR = r"(?:(?:unsigned )?(?:char|short|int|long)|half|float|double)"
_VALUE = rf"{_SCALAR}(?: __vector\((?:2|3|4|8|16)\))?"
_REAL = r"(?:half|float|double)(?: __vector\(\d+\))?"
_POINTER = rf"{_VALUE}(?: const)?(?: volatile)?(?: AS\d)?\*"
_SHARED = rf"({_SCALAR})(?: volatile)? AS[134]\*"
_ATOMIC = rf"({_SCALAR}) _Atomic volatile AS[134]\*"
_ORDER = "(?:, memory_order(?:, memory_scope)?)?"
_BALLOT = r"unsigned int __vector\(4\)"
_IMAGE = r"ocl_image\w+_(?:ro|wo|rw)"

# Parts of names.
_WIDTH, _ROUNDING = "(?:2|3|4|8|16)", "(?:_rt[enpz])?"
_SCAN = "(?:reduce|scan_(?:in|ex)clusive)"
_OPERATION = "(?:add|mul|min|max|(?:logical_)?(?:and|or|xor))"
_BLOCK = f"(?:_u[csil])?{_WIDTH}?"
_MATRIX = "(?:[iu][248]|b?f16|tf32)"

# Each row has a pattern for names, and one for their parameters.
_OVERLOADED = (
    (
        "get_(?:(?:global|local)_(?:id|size)|enqueued_local_size|group_id|num_groups|global_offset)",
        _UINT,
    ),
    (
        "get_(?:work_dim|(?:global|local)_linear_id|(?:enqueued_)?num_sub_groups|max_sub_group_size)",
        "",
    ),
    ("get_sub_group_(?:id|size|local_id|(?:eq|ge|gt|le|lt)_mask)|sub_group_elect", ""),
    ("barrier|(?:read_|write_)?mem_fence", _UINT),
    (
        "(?:sub|work)_group_barrier|intel_work_group_barrier_(?:arrive|wait)",
        f"{_UINT}(?:, memory_scope)?",
    ),
    ("atomic_work_item_fence", f"{_UINT}, memory_order, memory_scope"),
    ("(?:sub|work)_group_(?:all|any)|sub_group_(?:non_uniform_(?:all|any)|ballot)", "int"),
    (
        f"(?:(?:intel_)?sub|work)_group_{_SCAN}_{_OPERATION}|sub_group_non_uniform_{_SCAN}_{_OPERATION}",
        _VALUE,
    ),
    ("sub_group_(?:broadcast_first|non_uniform_all_equal)", _VALUE),
    ("work_group_broadcast", f"{_VALUE}(?:, {_SIZE}){{1,3}}"),
    (
        "(?:intel_)?sub_group_(?:broadcast|shuffle(?:_xor)?)|sub_group_shuffle_(?:up|down)",
        f"{_VALUE}, {_UINT}",
    ),
    (f"sub_group_(?:non_uniform_broadcast|clustered_reduce_{_OPERATION})", f"{_VALUE}, {_UINT}"),
    ("sub_group_(?:clustered_)?rotate", f"{_VALUE}, int(?:, {_UINT})?"),
    (
        "sub_group_(?:inverse_ballot|ballot_(?:bit_count|(?:in|ex)clusive_scan|find_[lm]sb))",
        _BALLOT,
    ),
    ("sub_group_ballot_bit_extract", f"{_BALLOT}, {_UINT}"),
    ("intel_sub_group_shuffle_(?:up|down)", rf"({_VALUE}), \1, {_UINT}"),
    ("intel_sub_group_ballot", "bool|int"),
    (f"intel_sub_group_block_(?:read|prefetch){_BLOCK}", f"{_POINTER}|{_IMAGE}, {_VALUE}"),
    (f"intel_sub_group_block_write{_BLOCK}", f"(?:{_POINTER}|{_IMAGE}, {_VALUE}), {_VALUE}"),
    (
        f"intel_sub_group_{_MATRIX}_{_MATRIX}_(?:split_)?matrix_mad_k(?:8|16|32|64)",
        f"{_VALUE}(?:, {_VALUE}){{2}}",
    ),
    (f"intel_convert_(?:bfloat16{_WIDTH}?_as_ushort|as_bfloat16{_WIDTH}?_float){_WIDTH}?", _VALUE),
    (
        "async_work_group_(?:strided_)?copy",
        f"{_POINTER}, {_POINTER}(?:, {_SIZE}){{1,2}}, ocl_event",
    ),
    ("wait_group_events", r"int, ocl_event(?: AS\d)?\*"),
    ("(?:atom|(?:intel_)?atomic)_(?:inc|dec)", _SHARED),
    ("(?:atom|(?:intel_)?atomic)_(?:add|sub|xchg|min|max|and|or|xor)", rf"{_SHARED}, \1"),
    ("(?:atom|(?:intel_)?atomic)_cmpxchg", rf"{_SHARED}, \1, \1"),
    ("atomic_load(?:_explicit)?", _ATOMIC + _ORDER),
    (
        "atomic_(?:store|exchange|fetch_(?:add|sub|min|max|and|or|xor))(?:_explicit)?",
        f"{_ATOMIC}, {_SCALAR}{_ORDER}",
    ),
    (
        "atomic_compare_exchange_(?:strong|weak)(?:_explicit)?",
        rf"{_ATOMIC}, {_POINTER}, \1(?:, memory_order)?{_ORDER}",
    ),
    (f"vload(?:{_WIDTH}|a?_half{_WIDTH}?)", f"{_SIZE}, {_POINTER}"),
    (f"vstore(?:{_WIDTH}|a?_half{_WIDTH}?{_ROUNDING})", f"{_VALUE}, {_SIZE}, {_POINTER}"),
    (f"convert_(?:u?(?:char|short|int|long)|half|float|double)(?:_sat)?{_ROUNDING}", _SCALAR),
    (
        f"convert_(?:u?(?:char|short|int|long)|half|float|double){_WIDTH}(?:_sat)?{_ROUNDING}",
        rf"{_SCALAR} __vector\(\d+\)",
    ),
    ("(?:native|half)_(?:cos|sin|tan|recip|r?sqrt|(?:exp|log)(?:2|10)?)", _REAL),
    ("(?:native|half)_(?:divide|powr)", rf"({_REAL}), \1"),
    ("(?:read|write)_image(?:f|h|i|ui)", f"{_IMAGE}(?:, ocl_sampler)?(?:, {_VALUE})+"),
)
# These have C linkage, so a symbol shows only their names. Most are for ray tracing.
_PLAIN = """
    intel_ray_query_(?:init|forward_ray|start_traversal|sync|abandon)
    | intel_ray_query_commit_potential_hit(?:_override)?
    | intel_get_hit_(?:bvh_level|distance|barycentrics|front_face|candidate|triangle_vertices)
    | intel_get_hit_(?:geometry|(?:triangle_|procedural_)?primitive|instance(?:_user)?)_id
    | intel_get_hit_(?:world_to_object|object_to_world)
    | intel_get_ray_(?:origin|direction|tmin|flags|mask)
    | intel_(?:is_traversal_done|has_committed_hit|dispatch_trace_ray_query|rt_sync)
    | intel_get_(?:implicit_dispatch_globals|rt_stack|(?:thread|global)_btd_stack)
    | intel_get_(?:(?:slice|subslice|dual_subslice|eu|eu_thread|hw_thread)_id|cycle_counter)
    | intel_get_(?:raytracing_ext_flag|active_channel_mask)
    | intel_eu_thread_pause | intel_sub_group_ballot
"""


def is_opencl_builtin(symbol: str) -> bool:
    """Say whether a symbol has both the name and the parameters of a builtin."""
    name = base_name(symbol)
    if name == symbol:
        return re.fullmatch(_PLAIN, name, re.VERBOSE) is not None
    parameters = demangle_short(symbol).removeprefix(f"{name}(").removesuffix(")")
    shapes = (shape for names, shape in _OVERLOADED if re.fullmatch(names, name))
    return any(re.fullmatch(shape, parameters) for shape in shapes)


def is_intel_extension(symbol: str) -> bool:
    return base_name(symbol).startswith("intel_")


def resembles_builtin(symbol: str) -> bool:
    """Say, for a message only, whether a function's name is of the kind that builtins have."""
    return base_name(symbol).startswith(("intel_", "sub_group_", "work_group_", "atom_", "atomic_"))
