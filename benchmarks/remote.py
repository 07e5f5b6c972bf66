"""Links the uneven library as a new machine would: with a cold local and a warm remote cache."""

import contextlib
import os
import statistics
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

import uneven
from measure import REPEATS, empty_cache, ours, phases, plain, unit_seconds

DELAY_SECONDS = 0.05


class _Server(ThreadingHTTPServer):
    """Keeps entries in memory, and answers each request after `delay`."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.entries, self.delay = {}, 0.0


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        entry = self.server.entries.get(self.path)
        self._answer(200 if entry else 404, entry or b"")

    def do_PUT(self):
        self.server.entries[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
        self._answer(201, b"")

    def _answer(self, status, body):
        time.sleep(self.server.delay)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def _remote_cache():
    with _Server() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        with mock.patch.dict(os.environ, SYCLINK_REMOTE_CACHE=url, no_proxy="127.0.0.1"):
            yield server
        server.shutdown()


def remote(_sources, counts=uneven.COUNTS):
    inputs = uneven.objects(counts)
    theirs = plain(uneven.LINK, inputs)
    with _remote_cache() as server:
        empty_cache()
        with mock.patch.dict(os.environ, SYCLINK_REMOTE_CACHE_WRITE="1"):
            writing = ours(uneven.LINK, inputs)
        written = Path("ours").read_bytes()
        yield "remote, cold and writing", {"plain": theirs, "syclink": writing}
        for name, server.delay in (("warm", 0.0), ("warm, 50 ms a request", DELAY_SECONDS)):
            times = []
            for _ in range(REPEATS):
                empty_cache()
                times.append(ours(uneven.LINK, inputs))
                if unit_seconds() or Path("ours").read_bytes() != written:
                    raise SystemExit("The remote cache did not give the same library.")
            figures = {"plain": theirs, "syclink": statistics.median(times), "phases": phases()}
            yield f"remote, {name}", figures
