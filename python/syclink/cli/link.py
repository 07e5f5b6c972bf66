"""syclink link"""

from syclink import process
from syclink.errors import UsageError
from syclink.linkline import options
from syclink.linkline.driver import DriverLine
from syclink.run.launch import check_usage, launch, options_on, try_without_hook

_USAGE = "link [options] -- DRIVER ARGS..."
_ABOUT = """Runs a link command with its device link planned. Any other command runs unchanged,
so this also serves as CMAKE_CXX_LINKER_LAUNCHER."""


def run(words: list[str]) -> int:
    if words[:1] in (["-h"], ["--help"]):
        print(options.describe(_USAGE, _ABOUT))
        return 0
    chosen, command = options.parse(words)
    if not command:
        raise UsageError(f"no link command; usage: syclink {_USAGE}")
    line = DriverLine.of_command(command)
    if not line.links:
        return process.replace_with(command)
    if options.is_disabled():
        from syclink.run.plain import own_link

        return process.call(own_link(line, options.Options([*options_on(line), *chosen.words])))
    if "--only-unit" in chosen:
        from syclink.run.planning import ask_for_plan

        ask_for_plan(line, chosen)  # its findings are the link's to report
        return 0
    check_usage(line, chosen)
    status = try_without_hook(command, line)
    return launch(line, chosen) if status is None else status
