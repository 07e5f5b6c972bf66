import os
import re
import signal

import pytest
from syclink.cli.main import main
from syclink.errors import UsageError
from syclink.linkline import options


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
        ("compile --device-targets sm_80 -- cc -c a.cpp", "does not take --device-targets"),
        ("compile -j2 -- cc -c a.cpp", "unknown option '-j2'"),
        ("prelink --no-rpath a.a -o b.a", "does not take --no-rpath"),
        ("link --format=json -- cc a.o", "unknown option '--format'"),
        ("link --plan=p.json -- cc a.o", "unknown option '--plan'"),
        ("flags --link --linker=ld", "unknown option '--linker'"),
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


@pytest.mark.parametrize("command", ["compile", "prelink", "flags", "plan", "link"])
def test_help_lists_just_the_link_options_that_a_command_takes(capfd, command):
    assert main([command, "--help"]) == 0
    listed = re.findall(r"^  (-\S+)", capfd.readouterr().out, re.M)
    for option in (option for option in options.LINK_OPTIONS if option.about):
        assert main([command, option.word("1")]) == 2  # the command itself is missing
        assert ("does not take" not in capfd.readouterr().err) == (option.name in listed)


def test_each_source_of_options_wins_over_the_one_before(monkeypatch):
    monkeypatch.setenv("SYCLINK_OPTIONS", "--jobs 3")
    merged = options.merge(["--jobs=1", "--trace=a", "--strict"], ["--jobs=2", "--trace=b"])
    assert (merged.jobs, merged.trace, merged.strict) == ("3", "b", True)
    monkeypatch.setenv("SYCLINK_OPTIONS", "--plan=elsewhere")
    with pytest.raises(UsageError, match="unknown option"):
        options.merge([])
