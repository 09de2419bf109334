"""Compiles each workload with IREE for each target, and holds the result at each stage against NumPy's."""

import argparse
import sys
import time
from pathlib import Path

from mlirvec.amdgpu.targets import TARGETS
from mlirvec.interpreter import MlirError
from tests.support.iree import STAGES, compile_to_dumps
from tests.support.iree_workloads import WORKLOADS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=list(WORKLOADS), default=list(WORKLOADS))
    parser.add_argument("--targets", nargs="+", choices=[*TARGETS, "cpu"], default=[*TARGETS, "cpu"])
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save each log there")
    options, passed, times = parser.parse_args(), 0, []
    for name, target in ((name, target) for name in options.workloads for target in options.targets):
        dumps = compile_to_dumps(WORKLOADS[name].source, target)
        if options.keep:
            (options.keep / f"{name}-{target}.mlir").write_text("".join(dumps))
        for stage in STAGES:
            start = time.process_time()
            try:
                WORKLOADS[name].check(dumps, stage, target)
                passed += 1
            except (MlirError, AssertionError) as failure:
                print(f"{name} for {target}, {stage}: {' '.join(str(failure).split())[:240]}", flush=True)
            times.append((time.process_time() - start, f"{name} for {target}, {stage}"))
    print(f"{passed} of {len(times)} give NumPy's answer; the slowest takes {max(times)[0]:.1f} s: {max(times)[1]}")
    return passed < len(times)


if __name__ == "__main__":
    sys.exit(main())
