"""Draws a scenario from a seed. The kinds take turns. Nothing here predicts a value."""

import random
from dataclasses import dataclass, field
from typing import NamedTuple

LEVELS = ("-O0", "-O1", "-O2", "-O3")
HIDDEN = '__attribute__((visibility("hidden")))'


class Compile(NamedTuple):
    source: str
    output: str
    flags: list[str]
    folder: str = "."
    has_device_code: bool = True


class Link(NamedTuple):
    output: str
    arguments: list[str]
    split: str = "auto"


@dataclass
class Scenario:
    target: str = "spir64"
    files: dict[str, str] = field(default_factory=dict)
    symbolic_links: dict[str, str] = field(default_factory=dict)
    steps: list[Compile | Link] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    """For driver.cpp."""
    options: list[str] = field(default_factory=list)
    """For each `syclink link`."""
    stops_at: str = ""
    """If the oracle prints this, host code calls a function that has no device code."""

    def add(self, name, text, *flags, has_device_code=True):
        """Add a source and its compile, and return its object."""
        self.files[f"{name}.cpp"] = text
        self.steps.append(Compile(f"{name}.cpp", f"{name}.o", [*flags], ".", has_device_code))
        return f"{name}.o"


def kind_of(seed):
    return KINDS[seed // 2 % len(KINDS)]


def draw_scenario(seed):
    scenario = Scenario()
    kind_of(seed)(random.Random(f"{seed}/identities"), scenario)
    return scenario


def calling_parts(count):
    declared = "".join(f"int part{number}(int);\n" for number in range(count))
    calls = "".join(f"x = part{number}(x); " for number in range(count))
    return f"{declared}ENTRY entry(int x) {{ {calls}return x; }}"


def plugins(dice, scenario):
    """Plugins with equal names for all that is private, which come and go in one process."""
    scenario.files["common.hpp"] = (
        "namespace { class Common; }\n"
        "static int common(int x) {\n"
        "  return on_device<Common>(x, [](int x) { return RESULT(x % 1000 * 3); });\n}"
    )
    parts = {
        "local": "x = on_device<Local>(x, [](int x) { return RESULT(x + VALUE); });",
        "static": "x = on_device<Count>(x, [](int x) { return RESULT(x + (own.get() += 7)); });",
        "inline": "x = on_device<Keep>(x, [](int x) { return RESULT(x + (KEPT.get() += 1)); });",
        "header": "x = common(x);",
    }
    chosen = dice.sample(list(parts), dice.randint(1, len(parts)))
    text = '#include "common.hpp"\nnamespace { class Local; class Count; class Keep; }\n'
    text += "static Global<int> own;\n" * ("static" in chosen)
    text += f"{HIDDEN} inline Global<int> KEPT;\n" * ("inline" in chosen)
    text += "ENTRY entry(int x) {\n" + "\n".join(map(parts.get, chosen)) + "\nreturn x;\n}"
    names = ["red", "green", "blue"][: dice.randint(2, 3)]
    is_one_source = dice.random() < 0.5
    for name in (*names, f"{names[0]}.next"):
        macros = {"VALUE": dice.randrange(1, 999), "KEPT": f"kept_{name.partition('.')[0]}"}
        flags = [dice.choice(LEVELS), "-I.."]
        if is_one_source:
            scenario.files["kernels.cpp"], source = text, "../kernels.cpp"
            flags += (f"-D{macro}={value}" for macro, value in macros.items())
        else:
            defined = "".join(f"#define {macro} {value}\n" for macro, value in macros.items())
            scenario.files[f"{name}.d/kernels.cpp"], source = defined + text, "kernels.cpp"
        scenario.steps.append(Compile(source, "kernels.o", flags, f"{name}.d"))
        scenario.steps.append(Link(name, ["-shared", f"{name}.d/kernels.o"]))
    scenario.steps.append(Link("app", []))
    loaded = set()
    for _ in range(dice.randint(6, 12)):
        name = dice.choice(names)
        if name not in loaded:
            verbs = ["load", "call"]
        elif dice.random() < 0.5:
            verbs = ["unload", "replace"]
        else:
            verbs = ["call"]
        loaded = loaded - {name} if "unload" in verbs else loaded | {name}
        scenario.arguments += (word for verb in verbs for word in (verb, f"./{name}"))


def addresses(dice, scenario):
    """Kernels report constants' addresses, in sources with so many kernels that they are cut."""
    scenario.target = "spir64_x86_64"
    split = dice.choice(("auto", "auto", "auto", "per_source", "off"))
    constants = ["&tag<1>", "&tag<2>", "table + 1", "in_function()", "&Class::member", "via()"]
    header = """template <int N> inline constexpr int tag = N;
    inline constexpr int table[] = {3, 4, 5};
    inline const int *in_function() { static const int value = 6; return &value; }
    struct Class { static constexpr int member = 7; };
    __attribute__((noinline)) inline const int *via() { return &tag<1>; }
    static const int private_value = 8;
    template <int> class Name;
    int number_of(int address);
    """
    objects, kernels = [], iter(range(1000))
    for source in range(1 + (split == "off")):  # only then do two sources share an image
        lines = []
        for _ in range(dice.randint(100, 120) if split == "auto" else 4):
            address = dice.choice([*constants, "&private_value"])
            is_compared = dice.random() < 0.3
            value = f"(int)(long)({address})" if is_compared else f"RESULT(x + *({address}))"
            call = f"on_device<Name<{next(kernels)}>>(1, [](int x) {{ return {value}; }})"
            lines.append(
                f"x = (x * 31 + {f'number_of({call})' if is_compared else call}) % 1000003;"
            )
        text = f"{header}int part{source}(int x) {{\n" + "\n".join(lines) + "\nreturn x;\n}"
        objects.append(scenario.add(f"s{source}", text, dice.choice(LEVELS[1:])))
    text = f"""int number_of(int address) {{
      static int seen[99], count;
      for (int at = 0; at < count; ++at) if (seen[at] == address) return at;
      return seen[count] = address, count++;
    }}
    {calling_parts(len(objects))}"""
    objects.append(scenario.add("main", text, has_device_code=False))
    scenario.steps.append(Link("app", objects, split))


def headers(dice, scenario):
    """One header's kernels, in sources that reach it by other paths and with other macros."""
    scenario.files["include/kernels.hpp"] = """
    #ifdef NDEBUG
    #define CHECKED(x) (x)
    #else
    #define CHECKED(x) ((x) < 0 ? __FILE__[(x) & 3] + __LINE__ : (x))
    #endif
    template <class T> class Twice;
    template <class T> int twice(T x) {
      return on_device<Twice<T>>(x, [](int x) { return RESULT(CHECKED(x) % 9973 * 2); });
    }
    class Next;
    inline int next(int x) {
      return on_device<Next>(x, [](int x) { return RESULT(CHECKED(x) + 1); });
    }
    namespace { class Scale; class Count; }
    static int scale(int x) {
      return on_device<Scale>(x, [](int x) { return RESULT(CHECKED(x) % 9973 * FACTOR); });
    }
    static Global<int> calls;
    static int count(int x) {
      return on_device<Count>(x, [](int x) { return RESULT(x + ++calls.get()); });
    }"""
    scenario.symbolic_links["linked"] = "include"
    paths = ("kernels.hpp", "include/kernels.hpp", "include/../include/kernels.hpp")
    inputs, count = [], dice.randint(2, 4)
    for number in range(count):
        path = dice.choice((*paths, "linked/kernels.hpp"))
        calls = "".join(f"x = {each}(x); " for each in dice.choices(HEADER_CALLS, k=4))
        flags = [dice.choice(LEVELS), "-Iinclude", f"-DFACTOR={dice.choice((3, 3, 5))}"]
        flags += (flag for flag in ("-DNDEBUG", "-g", "-fwrapv") if dice.random() < 0.3)
        text = f'#include "{path}"\nint part{number}(int x) {{ {calls}return x; }}'
        inputs.append(scenario.add(f"s{number}", text, *flags))
        if dice.random() < 0.3:
            scenario.steps.append(Link(f"lib{number}.so", ["-shared", inputs.pop()]))
            inputs.append(f"./lib{number}.so")
    text = calling_parts(count)
    scenario.steps.append(Link("app", [scenario.add("main", text, has_device_code=False), *inputs]))


def overrides(dice, scenario):
    """A kernel calls a library's function, whose callee another file defines too."""

    def hook(value, *attributes):
        return f"{' '.join(attributes)} int hook() {{ return RESULT({value}); }}"

    def sometimes(word, chance):
        return word * (dice.random() < chance)

    level, weak = dice.choice(LEVELS), "__attribute__((weak))"
    original = hook(1, "EXTERNAL", sometimes(weak, 0.6), sometimes(HIDDEN, 0.15))
    api = "EXTERNAL int api() { return RESULT(100 + hook()); }"
    if weak in original and dice.random() < 0.5:  # a compiler may inline any other
        objects = [scenario.add("api", f"{original}\n{api}", level)]
    else:
        declared = f"EXTERNAL int hook();\n{api}"
        objects = [scenario.add("api", declared, level), scenario.add("hook", original, level)]
    binding = dice.choice([[], [], [], ["-Wl,-Bsymbolic"], ["-Wl,-Bsymbolic-functions"]])
    scenario.steps.append(Link("libapi.so", ["-shared", *binding, *objects]))
    libraries, callee = ["./libapi.so"], "api"
    if dice.random() < 0.3:
        text = "EXTERNAL int api();\nEXTERNAL int outer() { return RESULT(api()); }"
        outer = ["-shared", scenario.add("outer", text, level), *libraries]
        scenario.steps.append(Link("libouter.so", outer))
        libraries, callee = ["./libouter.so", *libraries], "outer"
    has_device_code = dice.random() < 0.8
    text = hook(2, "EXTERNAL" * has_device_code, sometimes(HIDDEN, 0.15))
    override = scenario.add("override", text, level, has_device_code=has_device_code)
    scenario.stops_at = "" if has_device_code else "102"
    if dice.random() < 0.5:
        scenario.steps.append(Link("liboverride.so", ["-shared", override]))
        override = "./liboverride.so"
    text = f"""EXTERNAL int {callee}();
    ENTRY entry(int x) {{ return on_device<class K>(x, [](int) {{ return {callee}(); }}); }}"""
    inputs = [override, *libraries] if dice.random() < 0.7 else [*libraries, override]
    main = scenario.add("main", "class K;\n" + text, level)
    linker = f"-fuse-ld={dice.choice(('bfd', 'gold', 'mold'))}"
    scenario.steps.append(Link("app", [linker, main, "-Wl,--no-as-needed", *inputs]))
    if has_device_code and dice.random() < 0.3:
        scenario.options = ["--shared-linking=runtime"]


HEADER_CALLS = ("twice", "next", "scale", "count")
KINDS = (plugins, addresses, headers, overrides)
