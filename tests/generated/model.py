"""A program as data: its names, sources, archives and links."""

from dataclasses import dataclass, field

# Any file may call these through a declaration.
FUNCTION, CLASS, TEMPLATE, TABLE = "function", "class", "template", "table"
# A file that calls one of these defines it.
INLINE, STATIC = "inline", "static"
KERNEL = "kernel"
OWN_VARIABLE = "own"
"""The name of every static device global."""
DECLARABLE = (FUNCTION, CLASS, TEMPLATE, TABLE)


@dataclass(frozen=True)
class Name:
    kind: str
    rank: int
    """Calls go only to higher ranks, so nothing recurses."""
    device_only: bool = False

    def __str__(self):
        return f"{self.kind.capitalize()}{self.rank}"


@dataclass(eq=False)
class Definition:
    name: Name
    constant: int
    calls: list[Name] = field(default_factory=list)
    text: str = ""
    weak: bool = False
    visibility: str = ""
    noinline: bool = False
    has_lambda: bool = False
    counts: dict[str, int] = field(default_factory=dict)
    """What each call adds to which device globals."""


@dataclass(eq=False)
class Source:
    name: str
    flags: list[str]
    host_constant: int
    definitions: list[Definition] = field(default_factory=list)
    host_calls: list["Source"] = field(default_factory=list)
    """The archive members that this file's host code calls into."""
    preamble: str = ""
    variables: dict[str, int] = field(default_factory=dict)
    """The device globals that it defines, each with its initial value."""
    has_twin: bool = False
    """Whether it has the inline kernel that other sources have too."""
    local_value: int = 0
    """If not 0, what its file-local kernel gives. Other sources have one of the same name."""

    @property
    def file(self):
        return f"{self.name}.o"

    def defines(self, name):
        return any(definition.name == name for definition in self.definitions)


@dataclass(eq=False)
class Archive:
    file: str
    members: list[Source]
    thin: bool
    whole: bool


@dataclass(eq=False)
class Link:
    """A shared library, or the executable."""

    file: str
    inputs: list["Source | Archive | Link"] = field(default_factory=list)
    """In the order of the command line. An archive may be here twice."""
    grouped: bool = False
    """Whether the inputs from the first archive to the last are in --start-group."""
    driver: str = "g++"
    sycl_flags: list[str] = field(default_factory=list)
    linker_flags: list[str] = field(default_factory=list)
    version_script: str = ""
    by_search: bool = False
    """Whether libraries are named with -l."""

    @property
    def shared(self):
        return self.file.endswith(".so")

    def inputs_of(self, kind):
        return list(dict.fromkeys(each for each in self.inputs if isinstance(each, kind)))

    @property
    def members(self):
        return [member for archive in self.inputs_of(Archive) for member in archive.members]

    @property
    def sources(self):
        return self.inputs_of(Source) + self.members


@dataclass
class Program:
    target: str
    linker: str
    links: list[Link]
    """Each after the libraries that it needs, so the executable is last."""

    @property
    def sources(self):
        return [source for link in self.links for source in link.sources]

    def link_of(self, source):
        return next(link for link in self.links if source in link.sources)

    def dependents(self, link):
        """That link, and those that must be redone after it."""
        found = [link]
        for other in self.links:
            if any(library in found for library in other.inputs_of(Link)):
                found.append(other)
        return found
