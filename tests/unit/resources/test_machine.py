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


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_limits_of_a_container(files, tmp_path, monkeypatch):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(machine, "_CONTROL_GROUPS", str(tmp_path))
    monkeypatch.setattr(machine, "_OWN_GROUPS", str(tmp_path / "own"))
    assert (machine.available_memory(), machine.cores()) == (4000, 1)
