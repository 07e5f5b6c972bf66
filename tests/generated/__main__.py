"""Checks many generated programs: `python -m generated --seeds 500`, from tests/."""

import argparse
import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from generated.build import STORE
from generated.check import check_seed, describe


def positive(text):
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def check_and_clean(system, seed):
    """Returns the outcome and, for a seed that fails, its report. Only then is its folder kept."""
    folder = STORE / f"seed-{seed}"
    shutil.rmtree(folder, ignore_errors=True)
    outcome = check_seed(seed, folder, system)
    if outcome.faults:
        return outcome, describe(outcome, folder)
    shutil.rmtree(folder)
    return outcome, ""


def main():
    parser = argparse.ArgumentParser(prog="python -m generated", description=__doc__)
    parser.add_argument("--seeds", type=positive, default=36, help="how many programs")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=positive, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--system", choices=("cmake", "meson"), help="build them as projects")
    options = parser.parse_args()
    if not all(map(shutil.which, ("icpx", "syclink"))):
        parser.error("icpx or syclink is not on PATH; run this under ./dev run")

    STORE.mkdir(parents=True, exist_ok=True)
    outcomes = []
    with tempfile.TemporaryDirectory(prefix="cache-", dir=STORE) as fresh:
        cache = Path(os.environ.get("SYCLINK_CACHE_DIR") or fresh)
        os.environ["SYCLINK_CACHE_DIR"] = str(cache.absolute())
        seeds = range(options.first, options.first + options.seeds)
        with ThreadPoolExecutor(options.jobs) as pool:
            for outcome, report in pool.map(partial(check_and_clean, options.system), seeds):
                outcomes.append(outcome)
                if report:
                    print(report, end="\n\n", flush=True)
                if len(outcomes) % 25 == 0:
                    print(f"checked {len(outcomes)} of {len(seeds)}", file=sys.stderr)

    failed = [outcome.seed for outcome in outcomes if outcome.faults]
    guards = [outcome.guard_must_trip for outcome in outcomes]
    print(
        f"{sum(outcome.kernels for outcome in outcomes)} kernels; "
        f"{guards.count(True)} edits had to trip a guard and {guards.count(False)} had not to; "
        f"{sum(outcome.redraws for outcome in outcomes)} graphs were redrawn"
    )
    if failed:
        print("failing seeds:", *failed)
    print(f"{len(outcomes) - len(failed)} of {len(outcomes)} programs agree with the oracle")
    return 1 if failed else 0


sys.exit(main())
