"""Makes a module's summary from its table of symbols and its code."""

from syclink import summary
from syclink.formats import elf
from syclink.formats.images.coverage import made_for
from syclink.formats.images.table import read_images
from syclink.formats.llvm.table import Global, Table
from syclink.formats.objects.markers import OPTIONS_ATTRIBUTE
from syclink.formats.stored.interface import read_record
from syclink.formats.stored.kernel_print import KernelPrint
from syclink.formats.symbol_names import is_reserved, prefix_of_id, private_ids_in, without_numbers
from syclink.summary import DeviceGlobal, DeviceSymbol, Summary
from syclink.summary.code import Body, ModuleCode, digest, spell
from syclink.summary.kernel_prints import image_prints, kernel_prints
from syclink.summary.merkle import components, deep_digests, reaching

_MODULE_ID, _UNIQUE_ID, _SIZE = "sycl-module-id", "sycl-unique-id", "sycl-device-global-size"
_SANITIZER_PREFIXES = ("__asan_", "__msan_", "__tsan_", "__Asan", "__Msan", "__Tsan")
_KNOWN_LISTS = ("llvm.used", "llvm.compiler.used", "llvm.global.annotations")


def summarize(table: Table, code: ModuleCode) -> Summary:
    symbols = {name: _symbol(each, code.bodies[name]) for name, each in table.symbols.items()}
    symbols = _with_locals_folded(symbols, table)
    return Summary(
        symbols=symbols,
        kernels=kernel_prints(symbols, code),
        context=digest(code.settings, code.debug),
        producer=code.producer,
        unsplittable=_unsplittable(table, code),
        backend_options=max(
            (each.attributes.get(OPTIONS_ATTRIBUTE, "") for each in table.symbols.values()),
            default="",
        ),
        device_globals=device_globals(table),
        private_ids=_private_ids(table, code),
        opaque=tuple([n for n, b in code.bodies.items() if b.opaque and not symbols[n].is_alias]),
    )


def device_globals(table: Table) -> dict[str, DeviceGlobal]:
    return {
        name: DeviceGlobal(each.attributes[_UNIQUE_ID], each.attributes.get(_SIZE, ""))
        for name, each in table.symbols.items()
        if _UNIQUE_ID in each.attributes and state_of(each) and not each.aliasee
    }


def _private_ids(table: Table, code: ModuleCode) -> tuple[str, ...]:
    ids = {each.attributes.get(_UNIQUE_ID, "") for each in table.symbols.values()}
    return tuple(sorted(filter(prefix_of_id, ids.union(code.constant_ids))))


def _symbol(each: Global, body: Body) -> DeviceSymbol:
    linkage = each.linkage if each.defined or each.linkage == summary.OPTIONAL else summary.DECLARED
    is_kernel = each.defined and not each.aliasee and (each.is_kernel or body.annotated_kernel)
    kind = summary.FUNCTION if each.is_function else summary.VARIABLE
    is_offered = linkage in summary.GLOBAL and not is_kernel and not is_reserved(each.name)
    # A function's alias can be linked without its aliasee, but a variable's must share its address.
    shares = (each.aliasee,) if each.aliasee and not each.is_function else ()
    return DeviceSymbol(
        name=each.name,
        kind=summary.KERNEL if is_kernel else kind,
        linkage=linkage,
        digest=body.digest,
        mentions=body.mentions + shares,
        weight=body.instructions,
        state="" if each.aliasee else state_of(each),
        is_work_group=not each.is_function and each.address_space == summary.WORK_GROUP_MEMORY,
        marked=is_offered and (not each.is_function or _MODULE_ID in each.attributes),
        strength=_strength(linkage, each.in_comdat),
        hidden=each.hidden,
        indirect=each.defined and not summary.INDIRECT.isdisjoint(each.attributes),
        is_alias=bool(each.aliasee),
        aspects=body.aspects,
        source=each.attributes.get(_MODULE_ID, ""),
        spelling=body.spelling,
        exposes=body.exposes,
    )


def _strength(linkage: str, in_comdat: bool) -> int:
    if linkage == summary.INLINE and not in_comdat:  # a C++ inline function has a comdat
        return summary.UNMARKED_RANK
    return summary.STRONG_RANK if linkage == summary.STRONG else summary.WEAK_RANK


def state_of(each: Global) -> str:
    if each.is_function or not each.defined:
        return ""
    if _UNIQUE_ID in each.attributes:
        is_scoped = "sycl-device-image-scope" in each.attributes
        return summary.IMAGE_STATE if is_scoped else summary.STATE
    transient = each.address_space == summary.WORK_GROUP_MEMORY or each.linkage == summary.PINNED
    return "" if each.constant or transient else summary.STATE


def _with_locals_folded(symbols: dict[str, DeviceSymbol], table: Table) -> dict[str, DeviceSymbol]:
    """Fold into each digest the local symbols that it reaches, since their names are unstable."""
    local = {name for name, symbol in symbols.items() if symbol.linkage in summary.LOCAL}
    children = {
        name: [m for m in s.mentions if m in local] if local else [] for name, s in symbols.items()
    }

    # LLVM numbers the work-group variables that it makes, so another kernel can rename them.
    shared_memory = {
        name
        for name in local
        if table.symbols[name].address_space == summary.WORK_GROUP_MEMORY
        and not symbols[name].state
    }
    sharing = _sharing(symbols, shared_memory) if shared_memory else {}

    def label(name: str) -> str:
        each, symbol = table.symbols[name], symbols[name]
        # Two variables with the same initial value are still two.
        identity = name if name in local and not (each.is_function or each.constant) else ""
        if name in shared_memory:
            identity = without_numbers(name)
        names = ["" if each in local else each for each in symbol.mentions]
        return "\0".join((symbol.digest, identity, sharing.get(name, ""), str(len(names)), *names))

    def spelling(symbol: DeviceSymbol) -> str:
        names = [name for name in symbol.mentions if name in shared_memory]
        return digest(symbol.spelling, *names) if names else symbol.spelling

    digests = deep_digests(symbols, children.__getitem__, label, str)
    holders = reaching([name for name in local if symbols[name].state], children)
    columns = summary.columns_of(symbols.values())
    columns["digest"] = map(digests.__getitem__, symbols)
    columns["has_local_state"] = map(holders.__contains__, symbols)
    columns["spelling"] = map(spelling, symbols.values())
    return summary.symbols_of(columns)


def _sharing(symbols: dict[str, DeviceSymbol], variables: set[str]) -> dict[str, str]:
    """Describe, without names, which of a symbol's references reach the same of these variables.

    For each symbol, the variables that it reaches are numbered in order of first use. Its
    description lists, for each reference, the numbers of the variables that the reference reaches.
    """
    reached: dict[str, tuple[str, ...]] = {name: (name,) for name in variables}
    descriptions = {}
    for component in components(symbols, lambda name: symbols[name].mentions):
        numbers = {name: 0 for name in component if name in variables}
        for name in component:
            rows = [reached.get(mention, ()) for mention in symbols[name].mentions]
            if any(rows):
                numbered = ([numbers.setdefault(v, len(numbers)) for v in row] for row in rows)
                descriptions[name] = " ".join(map(spell, numbered))
        reached.update(dict.fromkeys(component, tuple(numbers)))
    return descriptions


def summarize_images(file: elf.Elf, identity: str) -> Summary:
    """Summarize an object of linked images. A kernel mentions its image's image-scope variables."""
    images, whole = read_images(file), read_record(file)
    record = next(iter(whole.offers.values()), None) if whole else None
    symbols, prints = {}, dict[str, KernelPrint]()
    for image in images:
        scoped = tuple(name for name, has_scope in image.variables.items() if has_scope)
        for name in image.kernels:
            symbols[name] = DeviceSymbol(name, summary.KERNEL, summary.STRONG, identity, scoped)
        prints |= image_prints(image, record.kernels if record else {})
    known = Summary(symbols, prints, identity, finished=True, made_for=made_for(images))
    return known._replace(private_ids=private_ids_in(file.view, record.prefixes if record else ()))


def _unsplittable(table: Table, code: ModuleCode) -> str:
    """Say why references may not show all that the module's kernels need and share, or ""."""
    if any(name.startswith(_SANITIZER_PREFIXES) for name in table.symbols):
        return summary.SANITIZER
    keys = set[str]().union(*(each.attributes for each in table.symbols.values()))
    if keys & {*summary.INDIRECT, "calls-indirectly"}:
        return summary.VIRTUAL_FUNCTIONS
    if any(body.calls_pointer for body in code.bodies.values()):
        return summary.POINTER_CALL
    lists = {name for name, each in table.symbols.items() if each.linkage == summary.PINNED}
    is_known = code.is_recognised and lists.issubset(_KNOWN_LISTS)
    return "" if is_known and all(b.exact for b in code.bodies.values()) else summary.UNRECOGNISED
