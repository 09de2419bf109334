"""Runs random programs through `vector-eval` and through MLIR 22's runner, and compares every bit that they print.

Needs `mlir-opt-22`, `mlir-runner-22` and `llvm-config-22` on PATH.
"""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.support.differential import Outcome, compare, module

BATCH = 25


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=int, default=5000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--show", type=int, metavar="SEED", help="print that program, and stop")
    options = parser.parse_args()
    if options.show is not None:
        print(module([options.show]))
        return 0
    seeds = range(options.first_seed, options.first_seed + options.programs)
    total = Outcome()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for found in pool.map(compare, (seeds[start : start + BATCH] for start in range(0, len(seeds), BATCH))):
            total += found
            for seed, reason in found.differing.items():
                print(f"seed {seed}: {reason}", flush=True)
            for seed, reason in found.oracle_crashes.items():
                print(f"seed {seed}: not compared, since MLIR crashed ({reason})", flush=True)
    print(f"{len(seeds)} programs: {len(total.differing)} differ, and MLIR crashed on {len(total.oracle_crashes)}")
    return 0 if total.has_compared_enough and not total.differing else 1


if __name__ == "__main__":
    sys.exit(main())
