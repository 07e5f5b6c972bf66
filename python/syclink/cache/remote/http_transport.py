"""Keeps entries on a web server, with GET, HEAD and PUT of URL/KEY."""

import base64
import contextlib
import os
import ssl
import threading
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3
from urllib3 import exceptions

from syclink import __version__
from syclink.cache.remote import transport
from syclink.cache.remote.address import Address
from syclink.cache.remote.transport import TransportError, refusal

_MISSING = (404, 410)
_NO_SUCH_METHOD = (405, 501)


class HttpTransport:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._headers = {"User-Agent": f"syclink/{__version__}"}
        if address.token:
            self._headers["Authorization"] = f"Bearer {address.token}"
        elif address.login:
            self._headers["Authorization"] = f"Basic {base64.b64encode(address.login).decode()}"
        self._lock = threading.Lock()
        self._pool: urllib3.PoolManager | None = None

    def get(self, kind: str, key: str) -> Iterator[bytes] | None:
        response = self._request("GET", key)
        if response.status == 200:
            return _chunks(response)
        _expect(response, _MISSING)
        return None

    def has(self, kind: str, key: str) -> bool:
        response = self._request("HEAD", key)
        _expect(response, (200, *_MISSING, *_NO_SUCH_METHOD))
        return response.status == 200

    def put(self, kind: str, key: str, entry: bytes) -> None:
        # Send it in chunks, because the timeout applies to each write as a whole.
        chunks = [
            entry[at : at + transport.CHUNK_BYTES]
            for at in range(0, len(entry), transport.CHUNK_BYTES)
        ]
        headers = {"Content-Length": str(len(entry)), "Content-Type": "application/octet-stream"}
        _expect(self._request("PUT", key, chunks, headers), (200, 201, 202, 204))

    def _request(
        self,
        method: str,
        key: str,
        body: list[bytes] | None = None,
        headers: dict[str, str] | None = None,
    ) -> urllib3.BaseHTTPResponse:
        query = self._address.query and f"?{self._address.query}"
        with _safe_errors():
            with self._lock:
                self._pool = self._pool or _pool_for(self._address.location)
            return self._pool.urlopen(
                method,
                f"{self._address.location}/{key}{query}",
                redirect=False,
                body=body,
                headers=self._headers | (headers or {}),
                preload_content=False,
            )


def _pool_for(location: str) -> urllib3.PoolManager:
    """Make the pool of connections, through the proxy that the environment names, if any."""
    url = urlsplit(location)
    # Retry once, because the server may have closed a connection that was idle during a build.
    retries = urllib3.Retry(total=1, connect=0, other=0, respect_retry_after_header=False)
    options: dict[str, Any] = {
        "maxsize": transport.CONNECTIONS,
        "timeout": transport.TIMEOUT_SECONDS,
    }
    options["retries"] = retries
    if url.scheme == "https":
        options["ssl_context"] = ssl.create_default_context()  # one for all connections
    if any(name.lower().endswith("_proxy") for name in os.environ):
        from urllib.request import getproxies, proxy_bypass

        if (proxy := getproxies().get(url.scheme)) and not proxy_bypass(url.netloc):
            proxy = proxy if "://" in proxy else f"http://{proxy}"
            login = unquote(urllib3.util.parse_url(proxy).auth or "")
            headers = urllib3.make_headers(proxy_basic_auth=login or None)
            return urllib3.ProxyManager(proxy, proxy_headers=headers, **options)
    return urllib3.PoolManager(**options)


def _chunks(response: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
    with _safe_errors():
        yield from response.stream(transport.CHUNK_BYTES, decode_content=False)


def _expect(response: urllib3.BaseHTTPResponse, statuses: tuple[int, ...]) -> None:
    """Raise for any other status. Drain a short body, so that the connection can be reused."""
    if response.status not in statuses:
        response.close()
        raise refusal(response.status)
    with _safe_errors():
        if len(response.read(transport.CHUNK_BYTES, decode_content=False)) == transport.CHUNK_BYTES:
            response.close()
    response.release_conn()


@contextlib.contextmanager
def _safe_errors() -> Iterator[None]:
    """Convert urllib3's errors, whose messages hold the whole URL, to TransportError."""
    try:
        yield
    except exceptions.HTTPError as error:
        cause = error.reason if isinstance(error, exceptions.MaxRetryError) else error
        if isinstance(cause, exceptions.NameResolutionError):
            problem = "its host is unknown"
        elif isinstance(cause, exceptions.NewConnectionError):
            problem = "cannot connect"
        elif isinstance(cause, exceptions.TimeoutError):
            problem = "it is too slow"
        elif isinstance(cause, exceptions.SSLError):
            problem = "TLS failed; for a private authority's certificate, set SSL_CERT_FILE"
        elif isinstance(cause, exceptions.ProxyError):
            problem = "the proxy failed"
        else:
            problem = f"the request failed ({type(cause).__name__})"
        raise TransportError(problem) from None
