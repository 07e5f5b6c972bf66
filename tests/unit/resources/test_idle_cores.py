import pytest
from syclink.resources import idle_cores, machine


class Machine:
    """A clock that moves when told to, and cores of which some are idle."""

    def __init__(self, monkeypatch, idle, memory=1 << 40, quotas=()):
        self.now = 0.0
        monkeypatch.setattr(idle_cores.time, "monotonic", lambda: self.now)
        monkeypatch.setattr(machine, "idle_seconds", lambda: idle * self.now)
        monkeypatch.setattr(machine, "available_memory", lambda: memory)
        used = lambda: [(quota, busy * self.now) for quota, busy in quotas]  # noqa: E731
        monkeypatch.setattr(machine, "processor_quotas", used)


def granted(tokens):
    return next(count for count in range(9, -1, -1) if tokens.hold(count))


@pytest.mark.parametrize(
    ("state", "expected"),
    [
        ({"idle": 0.3}, 0),
        ({"idle": 2.9}, 3),
        ({"idle": 8, "memory": 3 << 30}, 1),
        ({"idle": 8, "quotas": [(2, 2)]}, 0),
        ({"idle": 8, "quotas": [(4, 2)]}, 2),
    ],
)
def test_only_idle_cores_are_handed_out(monkeypatch, state, expected):
    clock = Machine(monkeypatch, **state)
    monkeypatch.setattr(idle_cores.IdleCores, "_claim", lambda *_: True)  # other tests compile
    tokens = idle_cores.IdleCores()
    assert granted(tokens) == 0  # nothing has been measured yet
    clock.now += 0.06
    assert granted(tokens) == expected


def test_two_compiles_do_not_take_one_idle_core(monkeypatch):
    clock = Machine(monkeypatch, idle=1)
    both = [idle_cores.IdleCores(), idle_cores.IdleCores()]
    clock.now += 0.06
    assert sum(map(granted, both)) <= 1
    for each in both:
        each.close()


def test_control_groups_limit_memory_and_cores(monkeypatch, tmp_path):
    files = {"memory.max": "1000", "memory.stat": "anon 400\nfile 9", "cpu.max": "50000 100000"}
    for name, text in (files | {"cpu.stat": "usage_usec 2000000\nuser_usec 1"}).items():
        (tmp_path / name).write_text(f"{text}\n")
    real = machine.read_text
    monkeypatch.setattr(machine, "_CONTROL_GROUPS", str(tmp_path))
    monkeypatch.setattr(machine, "read_text", lambda p: "0::/a/b\n" if "self" in p else real(p))
    assert machine.available_memory() == 600
    assert machine.processor_quotas() == [(0.5, 2.0)]
    assert machine.cores() == 1
