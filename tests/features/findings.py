"""Predicts a program's findings, and judges those that its links report.

The rules restate the manual. Take none from Syclink's code, or its faults would become expected.
"""

from features.catalog import FAT_LTO, JIT, LTO, NO_RDC
from features.draw import ARCHIVE, PRELINKED, SHARED


def due_errors(program):
    if has_lto_object_in_archive(program):
        return {"lto-object"}  # the link cannot read that object, so it finds nothing else
    errors = set()
    if doubles_image_scope_variable(program) or doubles_rand_state(program):
        errors.add("shared-device-state")
    if needs_one_image_with_prelinked_kernels(program):
        errors.add("prelinked-mismatch")
    return errors


def due_warnings(program):
    warnings = set()
    if exports_image_scope_variable(program):
        warnings.add("uncallable-export")
    if has_source_without_a_named_target(program):
        warnings.add("missing-target")
    return warnings


def wrong_findings(program, errors, warnings):
    """Describes each finding that is reported but not due, or due but not reported."""
    undue = (errors - due_errors(program)) | (warnings - due_warnings(program))
    missing = due_errors(program) - errors
    if not errors:  # the manual does not say which warnings a link gives before it stops
        missing |= due_warnings(program) - warnings
    return [
        *(f"{name} is reported, but by the manual it is not due" for name in sorted(undue)),
        *(f"{name} is due by the manual, but is not reported" for name in sorted(missing)),
    ]


def calls_from_executable(program, stem):
    """Whether a family's caller is in the executable, and its library half in the library."""
    in_library = {source.half: source in program.in_library for source in program.sources_of(stem)}
    return in_library == {"library": True, "caller": False}


def has_lto_object_in_archive(program):
    """Findings, lto-object: -flto in an archive needs -ffat-lto-objects."""
    flags = (source.flag_set.link_too for source in program.in_library)
    has_lto_object = any(LTO in each and FAT_LTO not in each for each in flags)
    return has_lto_object and program.shape in (ARCHIVE, PRELINKED)


def doubles_image_scope_variable(program):
    """Findings, shared-device-state: its users are in different libraries or prelinked archives."""
    return program.shape in (SHARED, PRELINKED) and calls_from_executable(program, "image_scope")


def shares_rand_state(program):
    """Only split mode `off` promises two sources one image, and so one state."""
    return program.split == "off" and calls_from_executable(program, "random")


def doubles_rand_state(program):
    """Shared libraries, Variables: the state of `rand` cannot be shared."""
    return program.shape == SHARED and shares_rand_state(program)


def needs_one_image_with_prelinked_kernels(program):
    """Findings, prelinked-mismatch: the kernels would have to share an image with others.

    Formats, `one_image`: that is for a device library's variables, and for virtual functions and
    function pointers. Architecture, Virtual functions: the runtime cannot link machine code.
    """
    calls_indirectly = any(
        calls_from_executable(program, stem) and set(source.flag_set.targets) != {JIT}
        for stem in ("virtuals", "pointers")
        for source in program.sources_of(stem)
    )
    return program.shape == PRELINKED and (shares_rand_state(program) or calls_indirectly)


def exports_image_scope_variable(program):
    """Findings, uncallable-export. A source compiled with -fno-sycl-rdc exports nothing."""
    sources = program.sources_of("image_scope")
    return program.shape == SHARED and any(NO_RDC not in each.flag_set.mode for each in sources)


def has_source_without_a_named_target(program):
    """Findings, missing-target. The link names the targets of all its sources.

    Command line, Device targets: code for spir64 serves the CPU too, but not the other way round.
    """
    return {JIT in source.flag_set.targets for source in program.sources} == {True, False}
