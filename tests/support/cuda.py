"""The CUDA toolkits that `./dev test` installs."""

import os
from pathlib import Path

RELEASES = ("12.6", "12.9", "13.2")


def cuda_path(release):
    """The value for --cuda-path. The oldest toolkit is the one that tests get by default."""
    if release == RELEASES[0]:
        return Path(os.environ["CUDA_PATH"])
    return Path(os.environ["SYCLINK_DEV_DIR"]) / f"cuda-{release}/cuda"
