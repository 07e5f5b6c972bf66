"""`syclink cache`: shows or clears the cache."""

import argparse
import json

from syclink.cache.store import KINDS, OpenCache, size_limit


def run(words: list[str], open_cache: OpenCache) -> int:
    parser = argparse.ArgumentParser(
        prog="syclink cache",
        description="Shows or clears the cache. SYCLINK_CACHE_DIR moves it, and "
        "SYCLINK_CACHE_SIZE caps it.",
    )
    parser.add_argument("action", nargs="?", choices=("show", "clear", "dir"), default="show")
    parser.add_argument("--clear", action="store_true", help="the same as `clear`")
    parser.add_argument("--json", action="store_true", help="print JSON")
    arguments = parser.parse_args(words)
    store, limit = open_cache(), size_limit()
    if arguments.action == "dir":
        print(store.folder)
        return 0
    if arguments.action == "clear" or arguments.clear:
        store.clear()
    files = {kind: store.files(kind) for kind in KINDS}
    size = sum(size for found in files.values() for _, size, _ in found)
    counts = {kind: len(found) for kind, found in files.items()}
    if arguments.json:
        facts = {"version": 1, "folder": store.folder, "bytes": size, "limit": limit}
        print(json.dumps(facts | counts, indent=2))
    else:
        print(f"folder      {store.folder}")
        print(f"size        {size / 2**20:.1f} MiB of {limit / 2**20:.0f} MiB")
        print("\n".join(f"{kind:<11} {count}" for kind, count in counts.items()))
    return 0
