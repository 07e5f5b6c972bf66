"""Writes a source as C++. One text serves the SYCL build and the oracle; see prelude.hpp."""

import json

from generated.model import (
    CLASS,
    DECLARABLE,
    FUNCTION,
    INLINE,
    KERNEL,
    OWN_VARIABLE,
    STATIC,
    TABLE,
    TEMPLATE,
)


def render_source(source, link):
    definitions = sorted(source.definitions, key=callees_first)
    called = dict.fromkeys(name for each in definitions for name in each.calls)
    parts = [f'#define HOST_CONSTANT {source.host_constant}u\n#include "prelude.hpp"']
    parts += source.preamble, variables(source)
    parts += [guarded(name, declaration(name)) for name in called if not source.defines(name)]
    parts += [guarded(each.name, definition(each, source)) for each in definitions]
    parts += other_kernels(source), host_code(source)
    if link.shared:
        parts.append(probes(source))
    return "\n\n".join(filter(None, parts)) + "\n"


def variables(source):
    used = dict.fromkeys(name for each in source.definitions for name in each.counts)
    lines = [
        f"extern EXTERNAL_GLOBAL VISIBLE VARIABLE {n};" for n in used if n not in source.variables
    ]
    for name, initial in source.variables.items():
        start = "static" if name == OWN_VARIABLE else "EXTERNAL_GLOBAL VISIBLE"
        lines.append(f"{start} VARIABLE {name}{{{initial}}};")
    return "\n".join(lines)


def other_kernels(source):
    lines = [f"READER(Reader_{name}_{source.name}, {name})" for name in source.variables]
    lines += [f"TWIN_KERNEL({source.name})"] * source.has_twin
    lines += [f"LOCAL_KERNEL({source.local_value})"] * bool(source.local_value)
    return "\n".join(lines)


def callees_first(each):
    return each.name.kind == KERNEL, -each.name.rank


def guarded(name, text):
    return f"#if DEVICE\n{text}\n#endif" if name.device_only else text


def words(*parts):
    return " ".join(filter(None, parts))


def declaration(name, visibility=""):
    if name.kind == FUNCTION:
        return f"EXTERNAL unsigned {name}(unsigned x);"
    if name.kind == TEMPLATE:
        return f"template <int N> EXTERNAL unsigned {name}(unsigned x);"
    if name.kind == TABLE:
        return f"extern const unsigned {name}[4];"
    return (
        f"{words('struct', visibility, str(name))} {{\n"
        f"  EXTERNAL {name}(unsigned x, unsigned *result);\n"
        f"  EXTERNAL ~{name}();\n"
        "  EXTERNAL void update(unsigned x);\n"
        "  unsigned value, *result;\n"
        "};"
    )


def call(name):
    """An expression of x."""
    return {
        TEMPLATE: f"{name}<5>(x)",
        TABLE: f"{name}[x & 3]",
        CLASS: f"({{ unsigned result; {name}(x, &result).update(x); result; }})",
    }.get(name.kind, f"{name}(x)")


def statements(each):
    """Mixes into x all that the definition holds."""
    values = [f"{each.constant}u"]
    if each.has_lambda:
        values = [f"[x](unsigned y) {{ return MIX(x, y); }}({each.constant}u)"]
    if each.text:
        values.append(f"HASH({json.dumps(each.text)}, x)")
    for name in each.calls:
        crosses = name.device_only and not each.name.device_only
        values.append(f"DEVICE_ONLY({call(name)})" if crosses else call(name))
    counts = "".join(f"  COUNT({name}, {amount});\n" for name, amount in each.counts.items())
    return counts + "".join(f"  x = MIX(x, {value});\n" for value in values)


def definition(each, source):
    name = each.name
    noinline = "NOINLINE" * each.noinline
    function = f"unsigned {name}(unsigned x) {{\n{statements(each)}  return RESULT(x);\n}}"
    if name.kind == FUNCTION:
        return words("EXTERNAL", "WEAK" * each.weak, each.visibility, noinline, function)
    if name.kind == STATIC:
        return words("static", noinline, function)
    if name.kind == INLINE:
        return f"inline OPAQUE {function}"
    if name.kind == KERNEL:
        return f"static {function.replace(str(name), f'body_of_{name}', 1)}\n" + (
            f"KERNEL({name}, body_of_{name})"
        )
    if name.kind == TEMPLATE:
        template = words("template <int N> EXTERNAL OPAQUE", each.visibility, function)
        return f"{template}\ntemplate unsigned {name}<5>(unsigned x);"
    if name.kind == TABLE:
        values = ", ".join(f"RESULT({each.constant * n % (1 << 32)}u)" for n in (1, 7, 3, 13))
        # The compiler gives a table device code only in a file whose device code uses it.
        return (
            f"{words('extern', each.visibility)} const unsigned {name}[4] = {{{values}}};\n"
            f"EXTERNAL unsigned read_{name}_in_{source.name}(unsigned x) {{ return {call(name)}; }}"
        )
    assert name.kind == CLASS
    constructor = f"{name}::{name}(unsigned x, unsigned *result)"
    return (
        f"{declaration(name, each.visibility)}\n"
        f"{words(noinline, constructor)}\n"
        f"    : value(RESULT(MIX(x, {each.constant}u))), result(result) {{}}\n"
        f"{words(noinline, f'{name}::~{name}()')} "
        f"{{ *result = RESULT(MIX({each.constant}u, value)); }}\n"
        f"{words(noinline, 'void')} {name}::update(unsigned x) {{\n"
        f"{statements(each)}  value = RESULT(MIX(value, x));\n}}"
    )


def host_code(source):
    names = [f"host_{member.name}" for member in source.host_calls]
    lines = [f'extern "C" unsigned {name}();' for name in names]
    total = " + ".join(["HOST_CONSTANT", *(f"{name}()" for name in names)])
    lines.append(f'extern "C" unsigned host_{source.name}() {{ return {total}; }}')
    return "\n".join(lines)


def probes(source):
    """Has the oracle print each function of a library, which shows what an edit reached."""
    lines = []
    for name in (each.name for each in source.definitions if each.name.kind in DECLARABLE):
        lines.append(f"static unsigned probe_{name}(unsigned x) {{ return {call(name)}; }}")
        lines.append(f'PROBE("function {source.name}:{name}", probe_{name})')
    return "\n".join(["#ifdef ORACLE", *lines, "#endif"]) if lines else ""
