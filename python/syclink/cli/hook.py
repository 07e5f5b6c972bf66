"""syclink hook TOOL ARGS...: what the scripts in hooks/ run."""

from syclink.errors import UsageError


def run(words: list[str]) -> int:
    if not words:
        raise UsageError("`syclink hook` is for compiler drivers to call")
    if words[0].startswith("ld"):
        from syclink.run import link_hook

        return 1 if link_hook.run(words[0], words[1:]) else 0
    from syclink.run import compile_hook

    return 1 if compile_hook.run(words[0], words[1:]) else 0
