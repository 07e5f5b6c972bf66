"""The CUDA toolkits that `./dev` installs. The quick tier has only the oldest."""

import os
from pathlib import Path

from support.tiers import full

RELEASES = ("12.6", "12.9", "13.2")
EACH_RELEASE = [RELEASES[0], *map(full, RELEASES[1:])]


def cuda_path(release):
    """The value for --cuda-path. The oldest toolkit is the one that tests get by default."""
    if release == RELEASES[0]:
        return Path(os.environ["CUDA_PATH"])
    return Path(os.environ["SYCLINK_DEV_DIR"]) / f"cuda-{release}/cuda"
