"""Compiles regular expressions on first use. A link needs few, and all would slow a short one."""

import re
from functools import partial
from typing import Any, AnyStr, cast


class _Deferred(partial[re.Pattern[Any]]):
    def __getattr__(self, name: str) -> Any:
        setattr(self, name, found := getattr(self(), name))
        return found


def deferred(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Return what stands for `re.compile(pattern, flags)`, wherever only its methods are used."""
    return cast("re.Pattern[AnyStr]", _Deferred(re.compile, pattern, flags))
