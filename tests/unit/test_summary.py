from types import SimpleNamespace

from syclink.linkline.options import LinkOptions
from syclink.progress import Progress


def test_summary_stays_short_for_many_kernels(capsys):
    progress = Progress()
    for number in range(50):
        kernels = [(f"K{number}_{each}", None) for each in range(7)]
        progress.count_built(SimpleNamespace(name=f"u{number}", kernels=kernels), number, [])
    progress.report("app", LinkOptions(["--summary"]))
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) == 12
    assert lines[1] == "  built u49 in 49.00 s: K49_0, K49_1, K49_2, K49_3, K49_4 and 2 more"
    assert lines[-1] == "  and 40 more, in 780.00 s"
