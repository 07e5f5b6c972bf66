"""Finds which addresses a function exposes, so that a program could compare them."""

from collections.abc import Callable

from syclink.summary.instructions import ADDRESS, CALL, CAST, LOAD, PHI, SELECT, Code, Instruction

_DERIVING = (CAST, ADDRESS, SELECT, PHI)


def exposed_keys(
    code: Code, is_builtin: Callable[[int], bool], is_pointer: Callable[[int], bool]
) -> list[int]:
    """List the keys of the outside values that are used for more than an address to load from.

    `is_builtin` takes a callee's key. A builtin only reads its arguments, but may return one.
    `is_pointer` takes the key of a function's type, and says whether that returns a pointer.
    """

    def calls_builtin(each: Instruction) -> bool:
        return each.code == CALL and each.values[0] < 0 and is_builtin(code.keys[~each.values[0]])

    sources: dict[int | None, list[int]] = {}
    exposed: set[int] = set()
    for each in code.decoded():
        if each.code in _DERIVING:
            sources[each.result] = each.values
        elif calls_builtin(each):
            sources[each.result] = each.values if is_pointer(code.keys[each.callee_type]) else []
        elif each.code != LOAD:
            exposed.update(each.values)
    for value in (queue := list(exposed)):
        new = [each for each in sources.get(value, ()) if each not in exposed]
        exposed.update(new)
        queue += new
    return [code.keys[~value] for value in sorted(exposed) if value < 0]
