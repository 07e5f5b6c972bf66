"""Asks Unified Runtime which devices link device code dynamically.

It runs as a child process, because a GPU driver may crash or hang the process that loads it. Given
the loader's path, it prints a JSON object that maps each `backend:index` to its answer.
"""

import ctypes
import json
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial

_ALL_DEVICES = 2
_PLATFORM_BACKEND = 6
_DYNAMIC_LINK_SUPPORT = 0x6003
_BACKENDS = {1: "level_zero", 2: "opencl", 3: "cuda", 4: "hip", 5: "native_cpu"}


def _handles(getter: Callable[..., int]) -> list[ctypes.c_void_p]:
    count = ctypes.c_uint32()
    if getter(0, None, ctypes.byref(count)) or not count.value:
        return []
    handles = (ctypes.c_void_p * count.value)()
    return [] if getter(count, handles, None) else [ctypes.c_void_p(each) for each in handles]


def query(path: str) -> dict[str, bool]:
    loader = ctypes.CDLL(path)
    loader.urLoaderInit(0, None)
    answers, seen = {}, Counter[str]()
    for adapter in _handles(loader.urAdapterGet):
        for platform in _handles(partial(loader.urPlatformGet, adapter)):
            number = ctypes.c_uint32()
            size = ctypes.c_size_t(4)
            loader.urPlatformGetInfo(platform, _PLATFORM_BACKEND, size, ctypes.byref(number), None)
            backend = _BACKENDS.get(number.value, "unknown")
            for device in _handles(partial(loader.urDeviceGet, platform, _ALL_DEVICES)):
                answer, size = ctypes.c_uint8(), ctypes.c_size_t(1)
                failed = loader.urDeviceGetInfo(
                    device, _DYNAMIC_LINK_SUPPORT, size, ctypes.byref(answer), None
                )
                answers[f"{backend}:{seen[backend]}"] = bool(answer.value) and not failed
                seen[backend] += 1
        loader.urAdapterRelease(adapter)
    loader.urLoaderTearDown()
    return answers


if __name__ == "__main__":
    print(json.dumps(query(sys.argv[1])))
