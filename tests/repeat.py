"""Runs the default check again and again, and fails unless every run gives the same verdict and statuses."""

import argparse
import collections
import contextlib
import os
import subprocess
import sys

from harness.jobs import Checked, check, environment_for
from harness.stacks import CUDA_ON, STACKS


def outcome(done: Checked) -> frozenset[str]:
    cases = {f"{p['name']}:{p['memory']} ({p['variant']}) at {size['bytes']}: {size['status']}" for p in done.report["probes"] for size in p["sizes"]}
    return frozenset({f"verdict {done.verdict}", *cases})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=int, help="they take turns to start alone and under mpiexec")
    parser.add_argument("--stack", choices=list(STACKS), default="ompi4")
    parser.add_argument("--busy", action="store_true", help="keep every core busy meanwhile")
    parser.add_argument("--simulated", action="store_const", const="cuda", help="use the simulated device")
    options = parser.parse_args()
    stack = STACKS[options.stack]
    environment = environment_for(stack, options.simulated, CUDA_ON if stack.open_mpi else {})
    with contextlib.ExitStack() as spinners:
        for _ in os.sched_getaffinity(0) if options.busy else ():
            spinners.callback(spinners.enter_context(subprocess.Popen(["sh", "-c", "while :; do :; done"])).kill)
        seen = collections.Counter(outcome(check(stack.selection(), environment, stack.mpiexec() if run % 2 else [])) for run in range(options.runs))
    (usual, times), *others = seen.most_common()
    print(f"{times} of {options.runs} runs gave {max(usual, key=lambda line: line.startswith('verdict'))} and the same {len(usual) - 1} statuses")
    for other, count in others:
        print(f"{count} gave instead: {'; '.join(sorted(other - usual)[:10])}")
    return 1 if others else 0


if __name__ == "__main__":
    sys.exit(main())
