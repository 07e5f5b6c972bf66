"""Runs a SYCL compile command: step by step in Syclink, through ccache, or through the driver."""

import os

from syclink import __version__, process
from syclink.cache.store import Cache
from syclink.compile import precompiled_headers, unique_prefix
from syclink.compile.own_steps import Backend, compile_by_steps
from syclink.driver import discovery
from syclink.driver.line import DriverLine, flatten
from syclink.linkline import handover, response

CCACHE_HOOK = "syclink-compile"
_CCACHE, _CCACHE_VARIABLE = "ccache", "CCACHE_PREFIX"
_CCACHE_HOOKS = f"{handover.HOOKS}/ccache"
# ccache does not hash its prefix command, so a flag that the compiler ignores names our version.
_VERSION_FLAG = f"-frandom-seed=syclink-{__version__}"


def run_compile(launcher: list[str], line: DriverLine, cache: Cache, backend: Backend) -> int:
    """Run a command of the SYCL compiler, behind any compiler launchers. Return its status."""
    driver = process.find_program(line.program[-1]) or line.program[-1]
    # A script, or a symbolic link to ccache, may do more than run the compiler, so it must run.
    is_wrapper = _is_ccache(driver) or discovery.is_script(driver)
    is_direct = not launcher and (not is_wrapper or discovery.is_mpi_wrapper(driver))
    compiles = line.single_compiles()
    if not compiles or len(compiles) != len(line.files) or (len(compiles) > 1 and not is_direct):
        return _call([*launcher, *line.program], line)
    for each in compiles:
        prefix, each = unique_prefix.take_from(each)
        prefix = prefix or unique_prefix.derive(each, each.files[0], each.output)
        status = compile_by_steps(each, prefix, cache, backend) if is_direct else None
        if status is None:
            status = _call([*launcher, *line.program], each, prefix)
        if status:
            return status
    return 0


def run_for_ccache(command: list[str], cache: Cache, backend: Backend) -> int:
    """Run the compile that ccache passes to us, as its prefix command, on a cache miss."""
    del os.environ[_CCACHE_VARIABLE]
    os.environ["PATH"] = os.environ["PATH"].removesuffix(f":{_CCACHE_HOOKS}")
    line = DriverLine(command[:1], [w for w in response.expand(command[1:]) if w != _VERSION_FLAG])
    return run_compile([], line, cache, backend) if line.sycl else process.replace_with(command)


def _is_ccache(program: str) -> bool:
    return os.path.basename(os.path.realpath(program)) == _CCACHE


def _call(program: list[str], line: DriverLine, prefix: str = "") -> int:
    """Run a compile through its launchers and driver. Make ccache, if used, call us on a miss."""
    environment, words = dict(os.environ), flatten(line.arguments)
    words += unique_prefix.flag(prefix) if prefix else ()  # ccache then hashes the prefix too
    paths = [path for path in map(process.find_program, program) if path]
    ccache = next(filter(_is_ccache, paths), None)
    may_hide_ccache = len(program) > 1 or any(map(discovery.is_script, paths))
    if _takes_prefix(ccache or (process.find_program(_CCACHE) if may_hide_ccache else None)):
        # The variable is split at spaces, so it names the hook without its folder.
        environment[_CCACHE_VARIABLE] = CCACHE_HOOK
        environment["PATH"] = f"{environment.get('PATH', os.defpath)}:{_CCACHE_HOOKS}"
        environment |= handover.python_variables()
        words += [_VERSION_FLAG] * any(map(_is_ccache, paths))
    else:
        ccache = None
        for header in filter(precompiled_headers.is_precompiled, line.forced_headers):
            precompiled_headers.explain_text(header, "each pass", "the driver runs this compile")
    if line.dependency_file and not ccache and not any(map(handover.is_hook_flag, line.flags)):
        words.append(handover.COMPILE_HOOK_FLAG)
    return process.call(response.fit(program, words), environment)


def _takes_prefix(ccache: str | None) -> bool:
    """Say whether ccache exists and has no prefix command configured, such as distcc."""
    if ccache is None:
        return False
    asked = process.capture([os.path.realpath(ccache), "--get-config", "prefix_command"])
    return not asked.status and not asked.output.strip()
