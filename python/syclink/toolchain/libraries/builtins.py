"""Recognises builtins that only the device libraries define, and names the features using them."""

from syclink.formats.symbol_names import base_name
from syclink.targets.target import DeviceTarget

# For NVIDIA and AMD, only the device libraries define these. The backend or the GPU driver supplies
# other reserved names, and for SPIR-V it supplies all of them.
_LIBRARY_BUILTINS = ("__spirv_", "__clc_", "__imf_", "__devicelib_")
# The first matching prefix names the feature.
_FEATURES = (
    ("__spirv_GroupNonUniformBallotBitCount", "ballot and fragment groups (get_ballot_group)"),
    ("__spirv_GroupNonUniformBallot", "group_ballot and sub-group masks"),
    ("__spirv_GroupNonUniformShuffle", "sub-group shuffles"),
    ("__spirv_GroupNonUniform", "algorithms on non-uniform groups"),
    ("__spirv_SubgroupShuffle", "sub-group shuffles"),
    ("__spirv_SubgroupBlock", "sub-group loads and stores"),
    ("__spirv_GroupAsyncCopy", "async_work_group_copy"),
    ("__spirv_Group", "group algorithms"),
    ("__spirv_Atomic", "atomic_ref"),
    ("__spirv_Image", "images"),
    ("__spirv_SampledImage", "sampled images"),
    ("__spirv_JointMatrix", "joint_matrix"),
    ("__spirv_CooperativeMatrix", "joint_matrix"),
    ("__spirv_ReadClock", "the clock extension"),
    ("__spirv_ControlBarrier", "group barriers"),
    ("__spirv_Convert", "vec::convert and bfloat16 conversions"),
    ("__spirv_ocl_", "a sycl:: maths function"),
    ("__imf_", "sycl::ext::intel::math"),
    ("__devicelib_", "the C and C++ library in device code"),
)


def must_come_from_library(symbol: str, target: DeviceTarget) -> bool:
    """Say whether a symbol is a builtin that only the device libraries can supply."""
    return not target.is_spir and base_name(symbol).startswith(_LIBRARY_BUILTINS)


def feature_of(symbol: str) -> str:
    """Name the SYCL feature that uses a builtin, or return "" if it is not known."""
    return next((text for prefix, text in _FEATURES if base_name(symbol).startswith(prefix)), "")
