"""Shows or clears the local cache. SYCLINK_CACHE_DIR moves it, and SYCLINK_CACHE_SIZE caps it."""

from syclink.cache import counts
from syclink.cache.entries import KINDS
from syclink.cache.environment import remote_address, size_limit
from syclink.cache.store import OpenCache
from syclink.cli import arguments


def run(words: list[str], open_cache: OpenCache) -> int:
    parser = arguments.parser("cache", __doc__, prints_json=True)
    parser.add_argument("action", nargs="?", choices=("show", "clear", "dir"), default="show")
    chosen = parser.parse_args(words)
    store, limit = open_cache(), size_limit()
    if chosen.action == "dir":
        print(store.folder)
        return 0
    address = remote_address()
    if chosen.action == "clear":
        store.clear()
    files = {kind: store.files(kind) for kind in KINDS}
    size = sum(size for found in files.values() for _, size, _ in found)
    entries = {kind: len(found) for kind, found in files.items()}
    totals = store.totals()
    local = {"hits": totals[counts.HITS], "misses": totals[counts.MISSES]}
    remote = {
        "url": address and address.location,
        "write": bool(address and address.writes),
        "hits": totals[counts.REMOTE_HITS],
        "misses": totals[counts.REMOTE_MISSES],
        "stored": totals[counts.REMOTE_STORED],
        "failures": totals[counts.REMOTE_FAILURES],
    }
    if chosen.format:
        facts = {"folder": store.folder, "bytes": size, "limit": limit}
        arguments.print_json(facts | entries | local | {"remote": remote})
        return 0
    print(f"folder      {store.folder}")
    print(f"size        {size / 2**20:.1f} MiB of {limit / 2**20:.0f} MiB")
    print("\n".join(f"{name:<11} {count}" for name, count in (entries | local).items()))
    figures = {name: remote[name] for name in ("hits", "misses", "stored", "failures")}
    mode = "read and written" if remote["write"] else "read only"
    print(f"remote      {address.location}, {mode}" if address else "remote      none is set")
    if address or any(figures.values()):
        print("\n".join(f"  {name:<9} {count}" for name, count in figures.items()))
    return 0
