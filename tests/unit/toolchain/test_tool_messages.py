from syclink.process import Result
from syclink.toolchain.link.tool_messages import warnings_of


def test_progress_goes_and_warnings_stay():
    output = (
        "Compilation from IR\n\nwarning: spilled\n  in f\nBuild succeeded.\n[0] Warning: slow\n"
    )
    assert warnings_of(Result(0, output, "info\n"), "/scratch") == (
        "info\nwarning: spilled\n  in f\n[0] Warning: slow\n"
    )


def test_undefined_functions_are_left_to_the_link():
    said = "warning: Undefined function _Z1fi found in a.bc. This may result in runtime errors.\n"
    assert warnings_of(Result(0, "", f"{said}other\n{said}"), "/scratch") == "other\n"


def test_temporary_folders_are_not_named():
    said = "ptxas /scratch/1f/3e/step1.s, line 4; warning : slow\n"
    assert warnings_of(Result(0, "", said), "/scratch") == "ptxas step1.s, line 4; warning : slow\n"
