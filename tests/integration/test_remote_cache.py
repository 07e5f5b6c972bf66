"""The remote cache, against real servers."""

import json
import os
import re
import shutil
import socket
import sys
from pathlib import Path

import pytest
from support import objects as o
from support import servers as s
from support.commands import archive, link, output_of, run
from support.objects import CPU, JIT
from support.tiers import full
from syclink.cache.entries import UNITS
from syclink.cache.remote.address import read_address
from syclink.cache.remote.client import RemoteCache


@pytest.fixture(autouse=True)
def environment(cache, monkeypatch):
    for name in s.outside_settings():
        monkeypatch.delenv(name)
    monkeypatch.setenv("SYCLINK_LOG", os.path.abspath("log"))


@pytest.fixture(scope="module")
def running_servers(tmp_path_factory):
    with s.cache_servers(tmp_path_factory.mktemp("servers")) as started:
        yield started


@pytest.fixture
def servers(running_servers, environment, monkeypatch):
    for name, value in running_servers.aws_environment().items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("SSL_CERT_FILE", str(running_servers.folder / "certificate.pem"))
    return running_servers


def forget(*kinds):
    """Empties the local cache, but for what it knows of this machine's compiler."""
    for kind in kinds or ("units", "modules", "records"):
        shutil.rmtree(Path(os.environ["SYCLINK_CACHE_DIR"], "v1", kind), ignore_errors=True)


def linked(url, *inputs, write=False, target=JIT, **variables):
    """The units that a link built and reused, and its warnings. It must show no credential."""
    options = ["--summary", "--strict", "--trace=trace.json", f"--device-targets={target}"]
    variables |= {"SYCLINK_REMOTE_CACHE": url, "SYCLINK_REMOTE_CACHE_WRITE": int(write)}
    said = link(o.main(), *inputs or [o.first(JIT)], options=options, env=variables).stderr
    assert_no_secret(said + Path("log").read_text() + Path("trace.json").read_text())
    built, reused = map(int, re.search(r"(\d+) built, (\d+) reused", said).groups())
    return built, reused, re.findall(r"syclink: warning: (.*)", said)


def assert_no_secret(text):
    assert [secret for secret in s.SECRETS if secret in text] == []


def team_folder():
    return os.path.abspath("team")


def url_of(kind, servers):
    name = os.urandom(4).hex()
    return {
        "basic": f"http://{s.LOGIN}@{servers.http}/basic/{name}",
        "bearer": f"https://{servers.https}/bearer/{name}/",
        "s3": f"s3://{s.BUCKET}/{name}",
    }[kind]


@pytest.mark.parametrize("kind", ["folder", *map(full, ("basic", "bearer", "s3"))])
def test_one_machine_writes_and_another_reads(kind, request, monkeypatch):
    url = team_folder() if kind == "folder" else url_of(kind, request.getfixturevalue("servers"))
    monkeypatch.setenv("SYCLINK_REMOTE_CACHE_TOKEN", s.TOKEN if kind == "bearer" else "")
    assert linked(url, write=True) == (1, 0, [])
    written = Path("app").read_bytes()
    forget()
    assert linked(url) == (0, 1, [])
    assert (Path("app").read_bytes(), output_of()) == (written, "11")

    variables = {"SYCLINK_REMOTE_CACHE": url, "SYCLINK_REMOTE_CACHE_WRITE": 1}
    shown = json.loads(run("syclink", "cache", "--json", env=variables).stdout)
    remote = [shown["remote"][name] for name in ("hits", "misses", "stored", "failures")]
    assert (shown["hits"], shown["misses"], remote) == (0, 2, [1, 1, 1, 0])
    assert_no_secret(str(shown) + run("syclink", "cache", env=variables).stdout)


@pytest.mark.full
def test_reader_writes_nothing_and_a_writer_shares_what_it_had(servers):
    def requests():
        found = (servers.folder / "access.log").read_text().splitlines()
        (servers.folder / "access.log").write_text("")
        return found

    url = url_of("basic", servers)
    requests()
    assert linked(url) == (1, 0, [])
    assert linked(url) == (0, 1, [])
    assert requests() == ["GET 404"]
    for expected in (["HEAD 404", "PUT 201"], ["HEAD 200"]):
        assert linked(url, write=True) == (0, 1, [])
        assert requests() == expected


def test_only_what_no_machine_has_is_parsed_and_built():
    url, team = team_folder(), Path("team/v1")
    inputs = [
        o.caller(targets=o.EVERY),
        o.function(targets=o.EVERY),
        "-u",
        "second",
        archive("lib.a", o.second(CPU)),
    ]
    assert linked(url, *inputs, write=True, target=CPU)[:2] == (2, 0)
    assert sorted(path.name for path in team.iterdir()) == ["modules", "units"]
    inputs[1] = o.function(body="5*x", targets=o.EVERY)
    forget()
    assert linked(url, *inputs, target=CPU) == (1, 1, [])
    assert output_of() == "70 22"

    inputs = [o.caller(targets=o.EVERY), o.function(targets=o.EVERY)]
    linked(url, *inputs, write=True, target=f"{JIT},{CPU}")
    forget()
    options = ["--summary", f"--device-targets={JIT},{CPU}"]
    said = link(o.main(), *inputs, options=options, env={"SYCLINK_REMOTE_CACHE": url}).stderr
    assert "0 built, 2 reused; 0 modules parsed" in said
    assert "fetched 2 from the remote cache" in said
    assert output_of() == "42"


def test_entry_of_another_key_is_not_used_and_a_writer_replaces_it():
    url = team_folder()
    linked(url, write=True)
    (entry,) = Path("team").glob("*/units/*/*")
    linked(url, o.first(JIT, VALUE=12), write=True)
    (other,) = set(Path("team").glob("*/units/*/*")) - {entry}
    shutil.copyfile(other, entry)
    forget()
    built, _, (warning,) = linked(url, write=True)
    assert (built, output_of()) == (1, "11")
    assert "damaged or is another key's" in warning
    forget()
    assert linked(url) == (0, 1, [])


@pytest.mark.full
@pytest.mark.parametrize(
    ("path", "problem"),
    [("full", "cannot be written: HTTP 507"), ("wrong", "damaged"), ("trickle", "is too slow")],
)
def test_bad_server_costs_one_warning(servers, path, problem):
    url = f"http://{s.LOGIN}@{servers.http}/{path}"
    inputs = [o.first(JIT), "-u", "second", archive("lib.a", o.second())]
    built, _, (warning,) = linked(url, *inputs, write=True)
    assert f"http://{servers.http}/{path} " in warning
    assert problem in warning
    assert (built, output_of()) == (2, "11 22")


def problem_of(monkeypatch, url, **variables):
    with monkeypatch.context() as patch:
        for name, value in {"SYCLINK_REMOTE_CACHE": url, **variables}.items():
            patch.setenv(name, value)
        remote = RemoteCache(read_address())
        assert remote.result(remote.fetch(UNITS, "0" * 64, "")) is None
    assert_no_secret(remote.problem + Path("log").read_text())
    return remote.problem


@pytest.mark.full
def test_each_failure_is_named(servers, monkeypatch):
    closed = f"{s.HOST}:{s.free_ports(1)[0]}"
    web = f"http://{s.LOGIN}@{servers.http}"
    # On a busy machine, the huge entry may take longer than a link would wait.
    monkeypatch.setattr("syclink.cache.remote.client._WAIT_BUDGET_SECONDS", 600)
    for url, variables, expected in (
        (f"http://{s.LOGIN}@{closed}/?key={s.TOKEN}", {}, "cannot connect"),
        (f"{web}/broken", {}, "HTTP 500"),
        (f"{web}/moved", {}, "redirects are not followed"),
        (f"{web}/huge", {}, "over 256 MiB"),
        (f"{web}/bearer", {}, "check the credentials"),
        (f"{web}/open", {"http_proxy": f"http://{s.LOGIN}@{closed}"}, "the proxy failed"),
        (f"https://{servers.https}/open", {"SSL_CERT_FILE": os.devnull}, "TLS failed"),
        (f"s3://{s.BUCKET}", {"AWS_SECRET_ACCESS_KEY": "wrong"}, "check the credentials"),
        ("s3://absent", {}, "no such bucket"),
        (os.path.abspath("absent"), {}, "no such folder"),
    ):
        assert expected in problem_of(monkeypatch, url, **variables)
    with socket.create_server((s.HOST, 0)) as silent:
        assert "too slow" in problem_of(monkeypatch, f"http://{s.HOST}:{silent.getsockname()[1]}")


@pytest.mark.full
def test_doctor_tests_the_remote_cache(servers):
    def doctor(url, *words):
        variables = {"SYCLINK_REMOTE_CACHE": url, "SYCLINK_REMOTE_CACHE_WRITE": 1}
        said = run("syclink", "doctor", *words, env=variables).stdout
        assert_no_secret(said)
        return said

    assert "can be read and written" in doctor(url_of("basic", servers))
    report = json.loads(doctor(f"http://{s.LOGIN}@{servers.http}/full", "--json"))
    assert "HTTP 507" in report["remote_cache"]["problem"]


@pytest.mark.full
def test_launcher_and_tools_get_no_credential(servers):
    Path("launcher").write_text(f'env > {os.getcwd()}/seen; exec "$@"')
    options = f"--launcher='sh {os.getcwd()}/launcher'"
    assert linked(url_of("basic", servers), SYCLINK_OPTIONS=options) == (1, 0, [])
    assert "w0rd" not in Path("seen").read_text()


def test_prelink_shares_its_units():
    variables = {"SYCLINK_REMOTE_CACHE": team_folder(), "SYCLINK_REMOTE_CACHE_WRITE": 1}
    command = ["syclink", "prelink", "--summary", archive("lib.a", o.first(JIT)), "-o"]
    assert "1 built" in run(*command, "one.a", env=variables).stderr
    forget()
    assert "fetched 1" in run(*command, "two.a", env=variables).stderr
    assert Path("one.a").read_bytes() == Path("two.a").read_bytes()


@pytest.mark.full
def test_s3_without_its_library(servers, monkeypatch):
    monkeypatch.delitem(sys.modules, "syclink.cache.remote.s3_transport", raising=False)
    monkeypatch.setitem(sys.modules, "botocore.session", None)
    assert "syclink[s3]" in problem_of(monkeypatch, f"s3://{s.BUCKET}")


def test_wrong_url_stops_the_link_with_a_message():
    variables = {"SYCLINK_REMOTE_CACHE": f"htp://{s.LOGIN}@{s.HOST}/"}
    said = link(o.main(), o.first(JIT), env=variables, status="failure").stderr
    assert "SYCLINK_REMOTE_CACHE is not a supported URL" in said
    assert_no_secret(said)
