"""Keeps entries in an S3 bucket, with the credentials and endpoint that AWS's tools would use."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import botocore.session
from botocore import exceptions
from botocore.config import Config

from syclink.cache.remote import transport
from syclink.cache.remote.address import Address
from syclink.cache.remote.transport import TransportError, refusal

_CONFIG = Config(
    connect_timeout=transport.TIMEOUT_SECONDS,
    read_timeout=transport.TIMEOUT_SECONDS,
    max_pool_connections=transport.CONNECTIONS,
    retries={"mode": "standard", "total_max_attempts": 2},
    # Entries have their own checksums, and not every server knows AWS's.
    request_checksum_calculation="when_required",
    response_checksum_validation="when_required",
)


class S3Transport:
    def __init__(self, address: Address) -> None:
        self._bucket, _, prefix = address.location.removeprefix("s3://").partition("/")
        self._prefix = prefix and f"{prefix}/"
        self._lock = threading.Lock()
        self._client: Any = None

    def get(self, kind: str, key: str) -> Iterator[bytes] | None:
        answer = self._call("get_object", key, missing="NoSuchKey")
        return None if answer is None else _chunks(answer["Body"])

    def has(self, kind: str, key: str) -> bool:
        return self._call("head_object", key, missing="404") is not None

    def put(self, kind: str, key: str, entry: bytes) -> None:
        self._call("put_object", key, Body=entry)

    def _call(self, operation: str, key: str, missing: str | None = None, **more: bytes) -> Any:
        """Return an operation's answer, or None for the error code `missing`."""
        with _safe_errors():
            with self._lock:  # finding credentials may make requests, so it is done lazily, here
                if self._client is None:
                    self._client = botocore.session.Session().create_client("s3", config=_CONFIG)
            try:
                function = getattr(self._client, operation)
                return function(Bucket=self._bucket, Key=self._prefix + key, **more)
            except exceptions.ClientError as error:
                if missing and error.response["Error"].get("Code") == missing:
                    return None
                raise


def _chunks(body: Any) -> Iterator[bytes]:
    with _safe_errors():
        yield from body.iter_chunks(transport.CHUNK_BYTES)


@contextlib.contextmanager
def _safe_errors() -> Iterator[None]:
    """Convert botocore's errors, whose messages may quote a credential, to TransportError."""
    try:
        yield
    except exceptions.ClientError as error:
        if error.response["Error"].get("Code") == "NoSuchBucket":
            raise TransportError("there is no such bucket") from None
        raise refusal(error.response["ResponseMetadata"]["HTTPStatusCode"]) from None
    except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
        raise TransportError("no AWS credentials were found") from None
    except exceptions.EndpointConnectionError:
        raise TransportError("cannot connect") from None
    except exceptions.ParamValidationError:
        raise TransportError("the bucket name is not valid") from None
    except (exceptions.ConnectTimeoutError, exceptions.ReadTimeoutError):
        raise TransportError("it is too slow") from None
