import pytest
from syclink.resources import machine

VERSION_2 = {
    "own": "0::/job/step",
    "job/memory.max": "5000",
    "job/memory.stat": "anon 1000\nfile 3000",
    "job/cpu.max": "50000 100000",
    "job/cpu.stat": "usage_usec 7",
    "job/step/memory.max": "max",
    "job/step/memory.stat": "anon 10",
}
# A container sees its own group as the root, but under the host's name for it.
VERSION_1 = {
    "own": "5:memory:/docker/1f\n3:cpu,cpuacct:/docker/1f",
    "memory/memory.limit_in_bytes": "5000",
    "memory/memory.stat": "cache 3000\ntotal_rss 1000",
    "cpu/cpu.cfs_quota_us": "50000",
    "cpu/cpu.cfs_period_us": "100000",
    "cpu/cpuacct.usage": "7000",
}


@pytest.fixture
def mount(tmp_path, monkeypatch):
    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    monkeypatch.setattr(machine, "_CONTROL_GROUPS", str(tmp_path))
    monkeypatch.setattr(machine, "_OWN_GROUPS", str(tmp_path / "own"))
    return write


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_limits_of_a_container(files, mount):
    mount(files)
    assert (machine.available_memory(), machine.cores()) == (4000, 1)


@pytest.mark.parametrize(
    ("own", "quota_folder", "usage_folder"),
    [
        ("2:cpuacct:/\n1:cpu:/", "cpu", "cpuacct"),
        ("3:cpuset:/\n2:cpu:/job/step\n1:cpuacct:/job/step", "cpu/job", "cpuacct/job"),
        ("2:cpuacct:/docker/1f\n1:cpu:/docker/1f", "cpu", "cpuacct"),
        ("2:cpuacct:/other\n1:cpu:/job", "cpu/job", "cpuacct/other"),
        ("1:cpu,cpuacct:/job", "cpu,cpuacct/job", "cpu,cpuacct/job"),
        ("1:cpuacct,cpu:/job", "cpu,cpuacct/job", "cpu,cpuacct/job"),
        ("1:cpu,cpuacct:/", "cpuacct,cpu", "cpuacct,cpu"),
        ("1:cpuacct,cpu:/", "cpuacct", "cpuacct"),
        ("1:cpuset,cpu,cpuacct:/\n0::/", "cpu,cpuacct,cpuset", "cpu,cpuacct,cpuset"),
    ],
)
def test_a_quota_is_found_in_any_layout_of_version_1(own, quota_folder, usage_folder, mount):
    mount({"own": own, f"{quota_folder}/cpu.cfs_quota_us": 50000})
    mount({f"{quota_folder}/cpu.cfs_period_us": 100000})
    assert (machine.processor_quotas(), machine.cores()) == ([(0.5, 0)], 1)
    mount({f"{usage_folder}/cpuacct.usage": 2 * 10**9, f"{usage_folder}/step/cpuacct.usage": 5})
    assert machine.processor_quotas() == [(0.5, 2)]


def test_limits_of_version_2_need_no_usage_files(mount):
    mount({name: text for name, text in VERSION_2.items() if not name.endswith(".stat")})
    assert (machine.available_memory(), machine.processor_quotas()) == (5000, [(0.5, 0)])


@pytest.mark.parametrize(
    "files",
    [
        {},
        {"own": "0::/", "cpu.max": "max 100000"},
        {"own": "1:cpu:/", "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000},
    ],
)
def test_no_quota(files, mount):
    mount(files)
    assert machine.processor_quotas() == []
