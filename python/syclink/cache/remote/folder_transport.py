"""Keeps entries in a shared folder, laid out as the local cache is."""

import os
from collections.abc import Iterator

from syclink.cache.entries import path_of
from syclink.cache.folder import Folder, attempt
from syclink.cache.remote.address import Address
from syclink.cache.remote.transport import CHUNK_BYTES, TransportError


class FolderTransport:
    def __init__(self, address: Address) -> None:
        self._folder = Folder(address.location)
        self._writes = address.writes

    def get(self, kind: str, key: str) -> Iterator[bytes] | None:
        if self.has(kind, key):
            return _chunks(path_of(self._folder.path, kind, key))
        if not self._writes and not os.path.isdir(self._folder.path):  # writing creates it
            raise TransportError("there is no such folder")
        return None

    def has(self, kind: str, key: str) -> bool:
        path = path_of(self._folder.path, kind, key)
        try:
            os.stat(path)
        except FileNotFoundError:
            return False
        if self._writes:
            attempt(os.utime, path)  # marks it as in use, for pruning by age
        return True

    def put(self, kind: str, key: str, entry: bytes) -> None:
        self._folder.write(path_of(self._folder.path, kind, key), entry)


def _chunks(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk
