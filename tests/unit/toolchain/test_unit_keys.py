"""What is in a unit's cache key, and what is not. See "Keys" in docs/reference/cache.md.

Each call of `key` is a new link with the same cache, so a stale cached probe fails a test too.
"""

import glob
import io
import os
import shutil
from pathlib import Path

import pytest
from support.commands import run
from support.recorded_compiler import (
    AMD,
    CPU,
    JIT,
    NVIDIA,
    PVC,
    TOOLS,
    Installation,
    icpx,  # noqa: F401
    rewrite,
    unit,
)
from syclink.toolchain.identity import ingredients
from syclink.toolchain.libraries import fallbacks
from syclink.toolchain.probe import processor

# ruff: noqa: F811 - the fixture is imported


def all_differ(keys):
    return len(set(keys)) == len(keys)


def test_code_target_and_plan_each_change_the_key(icpx):
    units = [
        unit(),
        unit(code={"digest": "another"}),
        unit(code={"fallbacks": ("ballot",)}),
        *map(unit, (CPU, NVIDIA, "nvidia_gpu_sm_90", AMD, f"{AMD}:xnack+")),
        *(unit(split=mode) for mode in ("off", "per_source", "per_kernel")),
        unit(imports=("f",)),
        unit(backend_options=("spir64=-cl-opt-disable",)),
        unit(backend_options=("spir64=-cl-mad-enable",)),
    ]
    assert all_differ([icpx.key(each) for each in units])


def test_exports_change_the_key(icpx):
    assert icpx.key(unit(exports=("f",))) != icpx.key()
    assert all_differ([icpx.key(unit(PVC, **f)) for f in ({}, {"imports": "f"}, {"exports": "f"})])


def test_every_unit_of_a_batch_is_in_its_key(icpx):
    first, second = unit(NVIDIA), unit("nvidia_gpu_sm_90")
    others = [
        second,
        unit("nvidia_gpu_sm_89"),
        second._replace(code=second.code._replace(digest="")),
    ]
    assert all_differ([icpx.key(first), *(icpx.key(first, each) for each in others)])


def test_finished_images_depend_on_no_tool(icpx):
    before = icpx.key(unit(finished=True))
    icpx.change("bin/llvm-spirv")
    assert icpx.key(unit(finished=True), flags=["-O0"]) == before
    assert icpx.key(unit(finished=True, code={"digest": "another"})) != before


@pytest.mark.parametrize("source", ["amd_ballot.cpp", "ballot_bits.hpp"])
def test_fallbacks_source_is_in_the_keys_of_its_users_alone(icpx, monkeypatch, source):
    shutil.copytree(Path(fallbacks.__file__).parent, "fallbacks")
    monkeypatch.setattr(fallbacks, "_FALLBACK_FOLDER", "fallbacks")

    def keys():
        fallbacks.fallback_identity.cache_clear()
        found = icpx.key(unit(AMD)), icpx.key(unit(AMD, code={"fallbacks": ("ballot",)}))
        fallbacks.fallback_identity.cache_clear()
        return found

    plain, user = keys()
    Path("fallbacks", source).write_text("// another")
    assert [keys()[0] == plain, keys()[1] == user] == [True, False]


def test_flags_and_backend_options_each_change_the_key(icpx):
    flags = ["", "-O0", "-O3", "-O0 -O3", "-O3 -O0", "-g", "-ffp-model=precise", "-Xs -a", "-Xs -b"]
    flags += ["--offload-compress", "-Xsycl-target-backend -a", "-Xsycl-target-linker -a"]
    keys = [icpx.key(flags=each.split()) for each in flags]
    keys += [icpx.key(options=[f"--backend-options=spir64={each}"]) for each in ("-c", "-d")]
    assert all_differ(keys)


def test_jobs_names_folders_and_other_targets_options_are_not_in_the_key(icpx, cache):
    before = icpx.key()
    shutil.rmtree(cache)  # so that the driver names new temporary files
    assert icpx.key(folder="/another/folder") == before
    assert icpx.key(unit(label="elsewhere/b.o", name="v", seconds=9, weight=9)) == before
    assert icpx.key(options=["--jobs=7", "--max-memory=1G", "--strict", "--explain"]) == before
    assert icpx.key(flags=["-fsycl-max-parallel-link-jobs=7", "-lm", "-o", "app"]) == before
    assert icpx.key(options=[f"--backend-options={CPU}=-march=avx2"]) == before


@pytest.mark.parametrize(
    "flag",
    """-B{} --sysroot={} --gcc-toolchain={} --gcc-install-dir={} --config={} --cuda-path={}
    --ptxas-path={} --rocm-path={} --rocm-device-lib-path={} --hip-path={} --hip-device-lib-path={}
    -I{} -isystem{} -L{} -Wl,-rpath,{} -ffile-prefix-map={}=. -fdebug-prefix-map={}=.
    -fmacro-prefix-map={}=. -fcoverage-prefix-map={}=. -ffile-compilation-dir={}
    -fdebug-compilation-dir={} -fcoverage-compilation-dir={}""".split(),
)
def test_flag_that_only_locates_files_is_not_in_the_key(icpx, flag):
    icpx.write("bin/icpx.cfg", flag.format("/one"))
    before = icpx.key(flags=[flag.format("/one")])
    icpx.write("bin/icpx.cfg", flag.format("/another"))
    assert icpx.key(flags=[flag.format("/another")]) == before


def test_path_in_a_backend_option_stays_in_the_key(icpx):
    """The image records it."""
    assert all_differ([icpx.key(options=[f"--backend-options=spir64=-I/{n}"]) for n in "ab"])


def test_flag_for_gcc_is_in_the_key_only_if_the_driver_gets_it(icpx):
    icpx.unknown_flags = ("-fconserve-stack",)
    assert icpx.key(flags=icpx.unknown_flags, for_gcc=True) == icpx.key()
    assert icpx.key(flags=icpx.unknown_flags) != icpx.key()


def test_flag_that_syclink_adds_is_in_the_key(icpx, cache):
    before = icpx.key()
    shutil.rmtree(cache)
    icpx.added_flags = (("--no-offload-new-driver",),)
    assert icpx.key() != before


@pytest.mark.parametrize("file", [*(f"bin/{tool}" for tool in TOOLS), "lib/libsycl-crt.bc"])
def test_content_of_each_tool_and_device_library_is_in_the_key(icpx, file):
    before, path = icpx.key(), icpx.prefix / file
    content = path.read_bytes()
    rewrite(path, content[:-1] + b"?")
    assert icpx.key() != before
    path.write_bytes(content)
    assert icpx.key() == before


def test_large_tool_that_changes_in_the_middle(icpx):
    half = bytes(1 << 20)
    (tool := icpx.prefix / "bin/clang").write_bytes(half + b"1" + half)
    before = icpx.key()
    rewrite(tool, half + b"2" + half)
    assert icpx.key() != before


def test_large_tools_are_read_once_and_told_apart_by_path(icpx, monkeypatch):
    """Files on two read-only file systems can have the same stamp."""
    monkeypatch.setattr(ingredients, "file_stamp", lambda _: "stamp")
    for name in "12":
        Path(name).write_bytes(name.encode() * (2 << 20))
    digests = ingredients.tool_digests(["1", "2"], icpx.compiler().cache)
    assert all_differ(digests)
    Path("2").write_bytes(bytes(2 << 20))
    assert ingredients.tool_digests(["1", "2"], icpx.compiler().cache) == digests


def test_missing_tool_that_appears_outside_the_search_path(icpx):
    icpx.prints("ptxas", "ROOT/cuda/ptxas")
    before = icpx.key(unit(NVIDIA))
    icpx.write("cuda/ptxas", "tool")
    assert icpx.key(unit(NVIDIA)) != before


def test_library_that_no_tool_opens_is_not_in_the_key(icpx):
    icpx.prints("--device-lib-dir=", "--dump-dir=")
    icpx.write("lib/libsycl-native-bfloat16.bc", "library")
    before = icpx.key()
    icpx.change("lib/libsycl-native-bfloat16.bc")
    assert icpx.key() == before


def test_order_in_which_folders_list_their_files_is_not_in_the_key(icpx, cache, monkeypatch):
    icpx.write("bin/opencl-aot", "tool")
    for name in "ab":
        icpx.write(f"vendors/{name}.icd", str(icpx.write(f"{name}/libintelocl.so", name)))
    keys, listed = [], glob.glob
    for order in (list, reversed):
        monkeypatch.setattr(glob, "glob", lambda *words, o=order: list(o(listed(*words))))
        fallbacks.fallback_identity.cache_clear()
        keys.append(icpx.key(unit(CPU, code={"fallbacks": ("ballot",)})))
        shutil.rmtree(cache)
    assert keys[0] == keys[1]


@pytest.mark.parametrize(("target", "tool"), [(CPU, "opencl-aot"), (NVIDIA, "ptxas"), (AMD, "lld")])
def test_backend_is_in_the_keys_of_its_own_target(icpx, target, tool):
    other, keys = icpx.key(), [icpx.key(unit(target))]
    for content in ("installed", "upgraded"):
        icpx.write(f"bin/{tool}", content)
        keys.append(icpx.key(unit(target)))
    assert all_differ(keys)
    assert icpx.key() == other


def test_tool_that_appears_earlier_on_the_path(icpx):
    icpx.write("bin/ptxas", "usual")
    before = icpx.key(unit(NVIDIA))
    icpx.write("early/ptxas", "earlier")
    assert icpx.key(unit(NVIDIA)) != before


@pytest.mark.parametrize(
    ("words", "file"),
    [
        ("-input=ROOT/lib/libsycl-imf.o", "lib/libsycl-imf.o"),
        ("-mlink-builtin-bitcode ROOT/rocm/ocml.bc", "rocm/ocml.bc"),
        ("ROOT/rocm/libsycl-crt.bc", "rocm/libsycl-crt.bc"),  # another has the same name
        ("", "lib/libsycl-native-bfloat16.bc"),  # sycl-post-link opens it unasked
    ],
)
def test_library_is_in_the_key_however_a_tool_finds_it(icpx, words, file):
    icpx.prints("-spirv-max", f"{words} -spirv-max")
    icpx.write(file, "library")
    before = icpx.key()
    icpx.change(file)
    assert icpx.key() != before


def test_library_that_the_driver_prints_under_a_wrong_path(icpx):
    icpx.prints("ROOT/lib/libsycl-crt.bc", "ROOT/bin/libspirv.bc")
    icpx.write("lib/clc/libspirv.bc", "library")
    before = icpx.key()
    icpx.change("lib/clc/libspirv.bc")
    assert icpx.key() != before


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("2025.3.2 (", "2025.3.3 ("),
        ("-O2", "-O1"),
        ("-split=auto", "-split=kernel"),
        ("-spirv-max-version=1.5", "-spirv-max-version=1.4"),
        ("-only-needed TMP/a.bc", "-only-needed TMP/d.o"),
        ("ROOT/bin/llvm-link TMP/d.o", "ROOT/bin/clang TMP/d.o"),
        ("-first=ROOT/bin/clang", "-second=ROOT/bin/clang"),
        ("-first=ROOT/bin/clang", "-first=ROOT/bin/llvm-link"),
        ("-dump=/one/file", "-dump=/another/file"),
    ],
)
def test_drivers_version_and_commands_are_in_the_key(icpx, old, new):
    icpx.prints("-cc1", "-cc1 -first=ROOT/bin/clang -dump=/one/file")
    before = icpx.key()
    icpx.prints(old, new)
    assert icpx.key() != before


@pytest.mark.parametrize("file", ["bin/icpx.cfg", "bin/clang.cfg", "ICPXCFG", "ICXCFG"])
def test_configuration_counts_by_its_flags(icpx, monkeypatch, file):
    if file.isupper():
        icpx.key()
        monkeypatch.setenv(file, str(icpx.prefix / file))
    before = icpx.key()
    icpx.write(file, "# -O0\n  # -O1\n--sysroot=ROOT\n")
    assert icpx.key() == before
    icpx.write(file, "# a comment\n-O0\n")
    assert icpx.key() != before


def test_configuration_beside_the_real_driver(icpx):
    (icpx.prefix / "bin/icpx").unlink()
    (icpx.prefix / "bin/icpx").symlink_to(icpx.write("real/icpx", "driver"))
    before = icpx.key()
    icpx.write("real/icpx.cfg", "-O0")
    assert icpx.key() != before


@pytest.mark.parametrize("target", [JIT, CPU, AMD])  # AMD's backend is not installed
def test_installation_under_another_prefix_has_the_same_key(icpx, target):
    words = """-fdebug-compilation-dir=ROOT -fcoverage-compilation-dir=ROOT
    -fdebug-prefix-map=ROOT=. -fmacro-prefix-map=ROOT=. -fcoverage-prefix-map=ROOT=.
    -main-file-name ROOT.o -resource-dir ROOT -dwarf-debug-flags ROOT -isysroot ROOT
    -internal-isystem ROOT -internal-externc-isystem ROOT
    -input=ROOT/lib/libsycl-crt.bc""".split()
    installations = [icpx, Installation("somewhere/else")]
    for each in installations:
        each.prints("-cc1", " ".join(["-cc1", *words]))
        each.write("bin/icpx.cfg", "-O2 --sysroot=ROOT -isystem ROOT/include")
        for name in ("bin/opencl-aot", "lib/libintelocl.so", "lib/libsycl-native-bfloat16.bc"):
            each.write(name, name)
    first, second = (each.key(unit(target)) for each in installations)
    assert first == second
    icpx.change("bin/clang")
    assert icpx.key(unit(target)) != installations[1].key(unit(target))


@pytest.mark.parametrize(
    "name",
    """CL_CONFIG_USE_VECTORIZER DPCPP_CPU_NUM_CUS VOLCANO_LLVM_OPTIONS IGC_EnableDPEmulation
    NEOReadDebugKeys OverrideDefaultFP64Settings PTXAS_OPTIONS AMD_COMGR_SAVE_TEMPS
    COMPRESSED_BUNDLE_FORMAT_VERSION OFFLOAD_BUNDLER_COMPRESS SOURCE_DATE_EPOCH
    SYCL_TRANSLATOR_OPTIONS""".split(),
)
def test_backends_variable_is_in_the_key(icpx, monkeypatch, name):
    monkeypatch.delenv(name, raising=False)
    keys = [icpx.key()]
    for value in "01":
        monkeypatch.setenv(name, value)
        keys.append(icpx.key())
    assert all_differ(keys)


def test_variables_count_by_name_and_not_by_order(icpx, monkeypatch):
    keys = []
    for names in (["IGC_A"], ["IGC_B"], ["IGC_A", "IGC_B"], ["IGC_B", "IGC_A"]):
        with monkeypatch.context() as patch:
            for name in names:
                patch.setenv(name, "1")
            keys.append(icpx.key())
    assert all_differ(keys[:3])
    assert keys[2] == keys[3]


def test_other_variables_are_not_in_the_key(icpx, monkeypatch):
    before = icpx.key()
    for name in ("HOME", "USER", "MAKEFLAGS", "PATH", "LD_LIBRARY_PATH", "MY_IGC_OPTION"):
        monkeypatch.setenv(name, "/another")
    assert icpx.key() == before


@pytest.mark.parametrize(
    "name",
    """PATH COMPILER_PATH LIBRARY_PATH LD_LIBRARY_PATH LD_PRELOAD ICPXCFG ICXCFG
    CCC_OVERRIDE_OPTIONS __INTEL_PRE_CFLAGS CUDA_PATH ROCM_PATH HIP_PATH DEVICE_LIB_PATH MKLROOT
    TBBROOT OCL_ICD_FILENAMES OPENCL_VENDOR_PATH""".split(),
)
def test_variable_that_steers_the_driver_has_it_asked_again(icpx, monkeypatch, name):
    monkeypatch.delenv("COLLECT_GCC", raising=False)
    before = icpx.key()
    icpx.edits.append(("-O2", "-O0"))  # no file shows this
    assert icpx.key() == before
    monkeypatch.setenv(name, "/another")
    assert icpx.key() != before


@pytest.mark.parametrize("value", ["/absent.so:{}/a.so", "/absent.so a.so"])
def test_preloaded_library_is_in_the_key(icpx, monkeypatch, value):
    library = icpx.write("preloaded/a.so", "library")
    monkeypatch.setenv("LD_PRELOAD", value.format(library.parent))
    if "{}" not in value:
        monkeypatch.setenv("LD_LIBRARY_PATH", f"/absent:{library.parent}")
    before = icpx.key()
    icpx.change(library)
    assert icpx.key() != before


@pytest.mark.parametrize("file", ["libintelocl.so", "cl.cfg", "clbltfn.rtl"])
@pytest.mark.parametrize("folder", ["lib", "lib/intel-ocl-cpu"])
def test_opencl_driver_is_in_the_cpus_key_alone(icpx, folder, file):
    for name in ("bin/opencl-aot", f"{folder}/libintelocl.so", f"{folder}/{file}"):
        icpx.write(name, name)
    jit, cpu = icpx.key(), icpx.key(unit(CPU))
    icpx.change(f"{folder}/{file}")
    assert [icpx.key() == jit, icpx.key(unit(CPU)) == cpu] == [True, False]


@pytest.mark.parametrize("way", ["LD_LIBRARY_PATH", "OCL_ICD_FILENAMES", "new .icd", "edited .icd"])
def test_opencl_driver_that_appears_elsewhere(icpx, monkeypatch, way):
    icpx.write("bin/opencl-aot", "tool")
    icpx.write("vendors/gpu.icd", "ROOT/gpu/libigdrcl.so\n")
    os.utime(icpx.prefix / "vendors", (0, 0))
    folder = icpx.prefix / "other"
    if way.isupper():
        monkeypatch.setenv(way, str(folder) if "PATH" in way else f"a.so:{folder}/libintelocl.so")
    before = icpx.key(unit(CPU))
    if way.endswith(".icd"):
        icpx.write(f"vendors/{'cpu' if 'new' in way else 'gpu'}.icd", "ROOT/other/libintelocl.so\n")
    icpx.write("other/libintelocl.so", "driver")
    assert icpx.key(unit(CPU)) != before


def test_each_different_opencl_driver_that_the_system_registers(icpx, monkeypatch, cache):
    listed, vendors = glob.glob, f"{icpx.prefix}/vendors"
    monkeypatch.delenv("OCL_ICD_VENDORS")
    monkeypatch.setattr(glob, "glob", lambda at: listed(at.replace("/etc/OpenCL/vendors", vendors)))
    for name in ("bin/opencl-aot", "lib/libintelocl.so", "copy/libintelocl.so"):
        icpx.write(name, "content")
    keys = [icpx.key(unit(CPU))]
    icpx.write("vendors/cpu.icd", "ROOT/copy/libintelocl.so")
    shutil.rmtree(cache)
    assert icpx.key(unit(CPU)) == keys[0]
    for folder in ("copy", "lib"):
        icpx.write(f"{folder}/libintelocl.so", folder)
        keys.append(icpx.key(unit(CPU)))
    assert all_differ(keys)


def test_opencl_driver_of_a_gpu_is_not_in_the_cpus_key(icpx):
    icpx.write("bin/opencl-aot", "tool")
    before = icpx.key(unit(CPU))
    icpx.write("vendors/gpu.icd", str(icpx.write("gpu/libigdrcl.so", "driver")))
    assert icpx.key(unit(CPU)) == before


def test_what_ocloc_loads_for_this_gpu_is_in_the_key(icpx, monkeypatch):
    """The real dynamic loader reports this, so ocloc is a wrapper script around /bin/true."""
    icpx.write("bin/ocloc", '#!/bin/sh\ncase "$*" in *"-device pvc "*) exec ROOT/bin/real; esac')
    shutil.copy("/bin/true", icpx.prefix / "bin/real")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{icpx.prefix}/lib")
    keys = [icpx.key(unit(PVC))]
    icpx.change("bin/real")
    keys.append(icpx.key(unit(PVC)))
    libc = next(w for w in Path("/proc/self/maps").read_text().split() if "/libc.so" in w)
    (icpx.prefix / "lib/libc.so.6").write_bytes(Path(libc).read_bytes() + b"\0")
    assert all_differ([*keys, icpx.key(unit(PVC))])


def test_folders_of_what_ocloc_loads_are_not_in_the_key(icpx, monkeypatch):
    icpx.write("bin/ocloc", '#!/bin/sh\n"$(command -v one)"; "$(command -v two)"')
    keys = []
    for folders in ("ab", "dc"):
        for folder, name in zip(folders, ("one", "two"), strict=True):
            shutil.copy("/bin/true", icpx.write(f"{folder}/{name}", ""))
            monkeypatch.setenv("PATH", f"{icpx.prefix}/{folder}", prepend=":")
        keys.append(icpx.key(unit(PVC)))
    assert keys[0] == keys[1]


def test_ocloc_is_in_the_key_even_if_no_gpu_is_named(icpx):
    icpx.prints("-device pvc", "")
    icpx.write("bin/ocloc", "#!/bin/sh")
    before = icpx.key(unit(PVC))
    icpx.change("bin/ocloc")
    assert icpx.key(unit(PVC)) != before


@pytest.mark.parametrize("way", ["flag", "backend option", "unit", "configuration", "variable"])
def test_file_that_an_option_names_is_in_the_key(icpx, monkeypatch, way):
    flags = ["-Xs", "-options @named"] if way == "flag" else []
    options = ["--backend-options=spir64=@named"] if way == "backend option" else []
    planned = unit(backend_options=("spir64=@named",) if way == "unit" else ())
    icpx.write("bin/icpx.cfg", "-Xs @named" if way == "configuration" else "")
    monkeypatch.setenv("IGC_File", "named" if way == "variable" else "")
    keys = [icpx.key(planned, flags=flags, options=options)]
    for content in ("-a", "-bb", "-a"):
        Path("named").write_text(content)
        keys.append(icpx.key(planned, flags=flags, options=options))
    assert all_differ(keys[:3])
    assert keys[3] == keys[1]


def test_each_of_two_named_files_is_in_the_key(icpx):
    keys = []
    for contents in ("aa", "ab", "ba"):
        for name, content in zip(("one", "two"), contents, strict=True):
            Path(name).write_text(content)
        keys.append(icpx.key(flags=["-Xs", "-x one -y two"]))
    assert all_differ(keys)


def test_named_file_that_changes_the_drivers_commands(icpx):
    Path("named").write_text("-a")
    icpx.key(flags=["-Xs", "@named"])
    Path("named").write_text("-bb")
    icpx.key(flags=["-Xs", "@named"])
    assert len(icpx.dry_runs) == 3  # one for the compiler's layout


@pytest.mark.parametrize(
    ("flag", "is_relative"),
    [("-Btools/", True), ("-B/tools/", False), ("--cuda-path=/cuda", False), ("-O2", False)],
)
def test_driver_is_asked_again_in_another_folder_only_for_a_relative_path(icpx, flag, is_relative):
    before = icpx.key(flags=[flag])
    icpx.edits.append(("-O2", "-O0"))  # as if it found other tools from there
    os.chdir(icpx.prefix)
    assert (icpx.key(flags=[flag]) != before) == is_relative


@pytest.mark.parametrize(
    ("target", "option", "counts"),
    [(CPU, "", True), (CPU, "-march=avx2", False), (CPU, "--march=avx2", False), (JIT, "", False)],
)
def test_processor_counts_for_the_cpu_unless_it_is_named(icpx, monkeypatch, target, option, counts):
    icpx.prints("--device=cpu", f"--device=cpu {option}")
    icpx.prints("-cc1", "-cc1 -march=x86-64")  # not for the backend

    def key_on(megahertz, features):
        text = f"cpu MHz\t: {megahertz}\nflags\t: {features}\n"
        monkeypatch.setattr(processor, "open", lambda _: io.StringIO(text), raising=False)
        return icpx.key(unit(target))

    assert key_on(2000, "sse2") == key_on(3000, "sse2")
    assert (key_on(2000, "sse2") != key_on(2000, "sse2 avx2")) == counts


def test_processor_is_described_alike_here_and_in_a_job(monkeypatch):
    monkeypatch.setenv("CL_CONFIG_CPU_TARGET_ARCH", "corei7")
    in_job = run("sh", "-c", f"printf %s {processor.DESCRIPTION_IN_SHELL}").stdout
    assert processor.description() == in_job


@pytest.mark.parametrize(
    ("words", "is_raised"),
    [
        ("", False),
        ("-offload-compress", True),
        ("-offload-compress -offload-compression-level=3", False),
    ],
)
def test_piece_has_its_own_key_if_it_is_compressed_harder(icpx, words, is_raised):
    icpx.prints("-kind=sycl", f"{words} -kind=sycl")
    before = icpx.key(unit(is_piece=True))
    assert (before != icpx.key()) == is_raised
    icpx.change("bin/clang")
    assert icpx.key(unit(is_piece=True)) != before


@pytest.mark.parametrize("separator", ",|\n")
def test_link_through_the_driver_has_its_own_key(icpx, separator):
    """The tools' tables cannot hold such a folder's name."""
    before = icpx.key(folder=f"a{separator}b")
    assert before != icpx.key()
    assert before == icpx.key(folder=f"c{separator}d")
    assert before != icpx.key(folder=f"a{separator}b", flags=["-O0"])
