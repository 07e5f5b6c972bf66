"""Real servers for the remote cache, on loopback: SeaweedFS, and nginx in front of it."""

import base64
import contextlib
import json
import os
import socket
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import urllib3

HOST = "127.0.0.1"
USER, PASSWORD, TOKEN = "writer", "pass/w0rd-secret", "t0ken-secret"
LOGIN = f"{USER}:{PASSWORD.replace('/', '%2F')}"
ACCESS_KEY, SECRET_KEY = "test-access", "s3-secret"
BUCKET = "team"
SECRETS = (
    "w0rd-secret",
    TOKEN,
    SECRET_KEY,
    base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode(),
)

# conda-forge's nginx cannot store a PUT itself, so it hands them to SeaweedFS's file server.
_NGINX = """
user root; # ignored unless root starts it
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
  log_format short '$request_method $status';
  access_log off;
  client_body_temp_path temp; proxy_temp_path temp;
  fastcgi_temp_path temp; scgi_temp_path temp; uwsgi_temp_path temp;
  client_max_body_size 257m;
  proxy_set_header Authorization "";
  server {{
    listen {host}:{http}; listen {host}:{https} ssl;
    ssl_certificate certificate.pem; ssl_certificate_key key.pem;
    location /open/ {{ proxy_pass {files}; }}
    location /basic/ {{
      auth_basic team; auth_basic_user_file users; access_log access.log short;
      proxy_pass {files};
    }}
    location /bearer/ {{
      if ($http_authorization != "Bearer {token}") {{ return 401; }}
      proxy_pass {files};
    }}
    location /full/ {{ if ($request_method = PUT) {{ return 507; }} return 404; }}
    location /broken/ {{ return 500 $http_authorization; }}
    location /moved/ {{ return 301 /open/; }}
    location /wrong/ {{ return 200 "Welcome! $http_authorization"; }}
    location /trickle/ {{ limit_rate 20k; root .; try_files /large =404; }}
    location /huge/ {{ root .; try_files /large =404; }}
  }}
}}
"""


class Servers(NamedTuple):
    http: str
    https: str
    """HOST:PORT of nginx, as is `http`."""
    s3: str
    folder: Path

    def aws_environment(self):
        """All that botocore looks for, so that it asks no host but ours."""
        return {
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_ENDPOINT_URL": f"http://{self.s3}",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }


def outside_settings():
    """The variables that could lead a request to another host."""
    return [n for n in os.environ if n.startswith("AWS_") or n.lower().endswith("_proxy")]


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]


@contextlib.contextmanager
def running(command, folder, stop=subprocess.Popen.kill, **options):
    """Runs a server during a `with` block, with its output in `folder`/log."""
    with open(folder / "log", "ab") as log:
        words = list(map(str, command))
        server = subprocess.Popen(words, cwd=folder, stdout=log, stderr=log, **options)
    try:
        yield server
    finally:
        stop(server)
        server.wait()


def wait_until(condition, explanation=lambda: ""):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, explanation()
        time.sleep(0.05)
    return result


def _accepts(method, url):
    try:
        return urllib3.request(method, url, body=b"x" * 4096, retries=False).status < 300
    except urllib3.exceptions.HTTPError:
        return False


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex((HOST, port)) == 0


@contextlib.contextmanager
def cache_servers(folder):
    prefix = Path(os.environ["SYCLINK_DEV_DIR"]) / "cache-servers"
    parts = ("master", "volume", "filer", "s3")
    http, https, *rest = free_ports(2 + 2 * len(parts))
    ports = dict(zip(parts, rest, strict=False))
    keys = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
    identity = {"name": USER, "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    weed = [prefix / "bin/weed", "server", f"-ip={HOST}", f"-ip.bind={HOST}", "-dir=.", "-s3"]
    weed += ["-s3.config=s3.json", "-s3.port.iceberg=0", "-master.telemetry=false"]
    weed += ["-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=100"]
    weed += ["-volume.minFreeSpace=0", "-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    for part, grpc in zip(parts, rest[len(parts) :], strict=True):
        weed += [f"-{part}.port={ports[part]}", f"-{part}.port.grpc={grpc}"]

    files = f"http://{HOST}:{ports['filer']}"
    settings = _NGINX.format(host=HOST, http=http, https=https, files=files, token=TOKEN)
    (folder / "nginx.conf").write_text(settings)
    (folder / "users").write_text(f"{USER}:{{PLAIN}}{PASSWORD}\n")
    with open(folder / "large", "wb") as file:
        file.truncate(300 << 20)
    certify = [prefix / "bin/openssl", "req", "-x509", "-newkey", "ed25519", "-nodes"]
    certify += ["-subj", "/CN=test", "-addext", f"subjectAltName=IP:{HOST}"]
    certify += ["-keyout", "key.pem", "-out", "certificate.pem"]
    subprocess.run(certify, cwd=folder, check=True, capture_output=True)
    nginx = [prefix / "sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]

    def log():
        return (folder / "log").read_text()[-3000:]

    with contextlib.ExitStack() as stack:
        for part, grpc in zip(parts, rest[len(parts) :], strict=True):  # it leaves these behind
            stack.callback(Path(f"/tmp/seaweedfs-{part}-grpc-{grpc}.sock").unlink, missing_ok=True)
        stack.enter_context(running(weed, folder, env={"HOME": str(folder)}))
        front = stack.enter_context(running(nginx, folder))
        wait_until(lambda: front.poll() is not None or _listens(http))
        assert front.poll() is None, log()
        wait_until(lambda: _listens(ports["s3"]), log)  # the last part to start
        wait_until(lambda: _accepts("PUT", f"http://{HOST}:{http}/open/ready"), log)
        wait_until(lambda: _accepts("PUT", f"{files}/buckets/{BUCKET}/ready"), log)
        yield Servers(f"{HOST}:{http}", f"{HOST}:{https}", f"{HOST}:{ports['s3']}", folder)
