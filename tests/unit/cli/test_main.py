import os
import signal

import pytest
from syclink.cli.main import main


@pytest.fixture(autouse=True)
def own_signal_handlers():
    saved = {n: signal.getsignal(n) for n in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)}
    yield
    for number, handler in saved.items():
        signal.signal(number, handler)


def test_targets(capfd):
    assert main(["targets", "--sm_80", "GFX90A:xnack+, spir64"]) == 0
    assert capfd.readouterr().out == "nvidia_gpu_sm_80\namd_gpu_gfx90a:xnack+\nspir64\n"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("", "no command"),
        ("lnik", "did you mean 'link'?"),
        ("link", "no link command"),
        ("link --jobs 0 -- cc a.o", "above 0"),
        ("link --device-targets= -- cc a.o", "empty"),
        ("link -- cc -fsycl-targets=sm80 a.o", "did you mean"),
        ("link --shared-linking=cpy -- cc a.o", "did you mean 'copy'?"),
        ("link --backend-options -x -- cc a.o", "TARGET=OPTIONS"),
        ("plan --format=yaml -- cc a.o", "unknown format"),
        ("plan -- cc -c a.cpp", "no link command"),
        ("flags", "one of --compile and --link"),
        ("prelink a.a", "give one archive and -o"),
        ("targets", "no target"),
    ],
)
def test_wrong_usage(capfd, words, complaint):
    assert main(words.split()) == 2
    assert complaint in capfd.readouterr().err


def test_missing_driver(capfd):
    assert main(["link", "--", "no-such-driver", "a.o"]) == 1
    assert "cannot run no-such-driver" in capfd.readouterr().err


def test_other_machines_are_refused(capfd, monkeypatch):
    monkeypatch.setattr(os, "uname", lambda: os.uname_result(("Linux", "", "", "", "aarch64")))
    assert main(["targets", "spir64"]) == 1
    assert "only on Linux for x86-64" in capfd.readouterr().err
