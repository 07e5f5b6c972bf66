"""The architectures that icpx has aliases for, and their families."""

# Canonical name, then its other spellings.
_INTEL_GPUS = """
bdw 8_0_0; skl 9_0_9; kbl 9_1_9; cfl 9_2_9; apl bxt 9_3_0; glk 9_4_0; whl 9_5_0; aml 9_6_0;
cml 9_7_0; icllp icl 11_0_0; ehl jsl 11_2_0; tgllp tgl 12_0_0; rkl 12_1_0; adl_s rpl_s 12_2_0;
adl_p 12_3_0; adl_n 12_4_0; dg1 12_10_0; acm_g10 dg2_g10 12_55_8; acm_g11 dg2_g11 12_56_5;
acm_g12 dg2_g12 12_57_0; pvc 12_60_7; pvc_vg 12_61_7 pvc_xt_c0_vg; mtl_u mtl_s arl_u arl_s 12_70_4;
mtl_h 12_71_4 mtl_p; arl_h 12_74_4 xe_lpgplus_b0; bmg_g21 20_1_4; bmg_g31 20_2_0; lnl_m 20_4_4;
ptl_h 30_0_4; ptl_u 30_1_1; wcl 30_3_0; nvl_s nvl_hx nvl_ul 30_4_0; nvl_u nvl_h 30_5_0;
nvl_p 35_10_0; cri 35_11_0; dg2; mtl; bmg; ptl
"""

INTEL_GPU_NAMES = {
    spelling: row.split()[0] for row in _INTEL_GPUS.split(";") for spelling in row.split()
}

INTEL_GPU_FAMILIES = {
    "dg2": ("acm_g10", "acm_g11", "acm_g12"),
    "mtl": ("mtl_u", "mtl_h"),
    "bmg": ("bmg_g21", "bmg_g31"),
    "ptl": ("ptl_h", "ptl_u"),
}

# Intel's driver loads some machine code on further GPUs. A lone binary is judged by its version,
# which for a family is that of its first GPU. A member of an archive is judged by its name alone.
INTEL_LONE_BINARY_RUNS_ON = {
    "acm_g10": INTEL_GPU_FAMILIES["dg2"],
    "mtl_u": INTEL_GPU_FAMILIES["mtl"],
    "bmg_g21": (*INTEL_GPU_FAMILIES["bmg"], "lnl_m"),
    "ptl_h": (*INTEL_GPU_FAMILIES["ptl"], "wcl", "nvl_s", "nvl_u"),
}
INTEL_ARCHIVE_MEMBER_RUNS_ON = INTEL_GPU_FAMILIES | {
    "bmg": (*INTEL_GPU_FAMILIES["bmg"], "lnl_m"),
    "ptl": (*INTEL_GPU_FAMILIES["ptl"], "wcl"),
}
# Maps each GPU that had earlier steppings, whose code it recompiles, to its own stepping.
INTEL_GPU_STEPPINGS = {(12, 55): 8, (12, 56): 5, (12, 60): 7, (12, 70): 4, (12, 71): 4}

# Maps ocloc's name for each generation to its first and last version, without the stepping.
INTEL_GPU_GENERATIONS = {
    "gen8": ((8, 0), (8, 255)),
    "gen9": ((9, 0), (9, 255)),
    "gen11": ((11, 0), (11, 255)),
    "gen12lp": ((12, 0), (12, 10)),
    "xe": ((12, 0), (12, 255)),
    "xe_lp": ((12, 0), (12, 10)),
    "xe_hpg": ((12, 55), (12, 57)),
    "xe_hpc": ((12, 60), (12, 60)),
    "xe_hpc_vg": ((12, 61), (12, 61)),
    "xe_lpg": ((12, 70), (12, 71)),
    "xe_lpgplus": ((12, 74), (12, 74)),
    "xe2": ((20, 0), (20, 255)),
    "xe2_hpg": ((20, 1), (20, 2)),
    "xe2_lpg": ((20, 4), (20, 4)),
    "xe3": ((30, 0), (30, 255)),
    "xe3_lpg": ((30, 0), (30, 5)),
    "xe3p": ((35, 0), (35, 255)),
    "xe3p_lpg": ((35, 10), (35, 10)),
    "xe3p_xpc": ((35, 11), (35, 11)),
}

# Maps each GPU's version, without the stepping, to its name.
INTEL_GPU_PRODUCTS = {
    (int(spelling.split("_")[0]), int(spelling.split("_")[1])): name
    for spelling, name in INTEL_GPU_NAMES.items()
    if spelling[0].isdigit()
}
# Maps each family and each generation to its GPUs.
INTEL_GPU_MEMBERS = INTEL_GPU_FAMILIES | {
    generation: tuple(name for each, name in INTEL_GPU_PRODUCTS.items() if first <= each <= last)
    for generation, (first, last) in INTEL_GPU_GENERATIONS.items()
}

NVIDIA_ARCHS = tuple(
    f"sm_{number}" for number in "50 52 53 60 61 62 70 72 75 80 86 87 88 89 90 90a".split()
)
NEWEST_KNOWN_SM = 90

AMD_ARCHS = tuple(
    f"gfx{number}"
    for number in """
    700 701 702 703 704 705 801 802 803 805 810 900 902 904 906 908 909 90a 90c 940 941 942
    1010 1011 1012 1013 1030 1031 1032 1033 1034 1035 1036 1100 1101 1102 1103 1150 1151 1200 1201
    """.split()
)
# From the table of generic processors in LLVM's AMDGPUUsage.
AMD_GENERIC_FAMILIES = {
    f"gfx{family}-generic": tuple(f"gfx{number}" for number in numbers.split())
    for family, numbers in {
        "9": "900 902 904 906 909 90c",
        "9-4": "940 941 942 950",
        "10-1": "1010 1011 1012 1013",
        "10-3": "1030 1031 1032 1033 1034 1035 1036",
        "11": "1100 1101 1102 1103 1150 1151 1152 1153",
        "12": "1200 1201",
    }.items()
}
AMD_FEATURES = ("sramecc", "xnack")

# Targets with no architecture part: the first field of the triple, then the canonical name.
PLAIN_TARGETS = {
    "spir": "spir",
    "spir64": "spir64",
    "spirv32": "spirv32",
    "spirv64": "spirv64",
    "spir64_x86_64": "spir64_x86_64",
    "x86_64": "spir64_x86_64",
    "spir64_gen": "spir64_gen",
    "spir64_fpga": "spir64_fpga",
    "native_cpu": "native_cpu",
}

# The fields that may come between a triple's first field and the architecture.
TRIPLE_FILLER = frozenset(
    {"", "unknown", "nvidia", "cuda", "amd", "amdhsa", "intel", "pc", "linux", "gnu", "sycldevice"}
)
