"""Checks many programs of SYCL's features against plain icpx."""

import argparse
import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from features import report
from features.check import check_seed, describe
from features.gpu import check as on_gpu


def positive(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def check_and_clean(seed):
    """Returns the outcome and, for a seed that fails, its report. Only then is its folder kept."""
    folder = Path(tempfile.mkdtemp(prefix=f"features-{seed}-"))
    outcome = check_seed(seed, folder / "program")
    if outcome.faults:
        return outcome, describe(outcome, folder / "program")
    shutil.rmtree(folder)
    return outcome, ""


def check_on_gpu_and_clean(seed):
    folder = Path(tempfile.mkdtemp(prefix=f"features-gpu-{seed}-"))
    outcome = on_gpu.check_seed(seed, folder)
    if outcome.faults:
        return outcome, f"{outcome}\n  kept in {folder}"
    shutil.rmtree(folder)
    return outcome, ""


def main():
    parser = argparse.ArgumentParser(prog="python -m features", description=__doc__)
    parser.add_argument("--seeds", type=positive, default=40, help="how many programs")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--step", type=positive, default=1, help="from one seed to the next")
    parser.add_argument("--jobs", type=positive, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--gpu", action="store_true", help="launch on Intel's GPU driver instead")
    options = parser.parse_args()
    if not all(map(shutil.which, ("icpx", "syclink"))):
        parser.error("icpx or syclink is not on PATH; run this under ./dev run")

    seeds = range(options.first, options.first + options.seeds * options.step, options.step)
    outcomes = []
    with tempfile.TemporaryDirectory(prefix="features-cache-") as fresh:
        cache = Path(os.environ.get("SYCLINK_CACHE_DIR") or fresh)
        os.environ["SYCLINK_CACHE_DIR"] = str(cache.absolute())
        with ThreadPoolExecutor(options.jobs) as pool:
            check = check_on_gpu_and_clean if options.gpu else check_and_clean
            for outcome, failure in pool.map(check, seeds):
                outcomes.append(outcome)
                if failure:
                    print(failure, end="\n\n", flush=True)
                if len(outcomes) % 25 == 0:
                    print(f"checked {len(outcomes)} of {len(seeds)}", file=sys.stderr)
    if options.gpu:
        agree = sum(not each.faults for each in outcomes)
        launches = sum(each.launches for each in outcomes)
        print(f"{agree} of {len(outcomes)} programs agree with plain icpx, in {launches} launches")
        return int(agree < len(outcomes))
    print(*report.summary(outcomes), sep="\n")
    return 0 if report.passes(outcomes) else 1


sys.exit(main())
