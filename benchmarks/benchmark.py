"""Times every command beside its floor or peer, in the same run. Each figure is a median."""

import argparse
import statistics
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from harness.jobs import Words, environment_for, run  # noqa: E402
from harness.stacks import BUILD, CHECK, CUDA_ON, STACKS  # noqa: E402

Options = argparse.Namespace

# The stack, its environment, and the arguments of each check that is timed on it.
CHECKS: list[tuple[str, dict[str, str], list[list[str]]]] = [
    ("ompi4", CUDA_ON, [["--require", "core"], []]),
    ("ompi5", CUDA_ON, [["--require", "core"], []]),
    ("ompi5", {}, [["--no-trials"], []]),
    ("mpich5", {}, [["--no-trials"]]),
    ("impi", {}, [[]]),
    ("mvapich", {"MPIR_CVAR_CH4_IPC_GPU_HANDLE_CACHE": "disabled"}, [["--require", "core"]]),
    ("mvapich", {}, [[]]),
]


def seconds(command: Words, environment: Mapping[str, str], options: Options, codes: tuple[int, ...] = (0, 1)) -> float:
    times = []
    for _ in range(options.repeats):
        done = run(command, environment, 600)
        if done.code not in codes:
            raise SystemExit(f"{' '.join(map(str, command))} ended with {done.code}:\n{done.out}{done.err}")
        times.append(done.seconds)
    return statistics.median(times)


def show(what: str, measured: float, reference: float, unit: str = "s") -> None:
    print(f"| {what} | {measured:.3g} {unit} | {reference:.3g} {unit} | {measured / reference:.2f} |", flush=True)


def checks(options: Options) -> None:
    for name, settings, variants in CHECKS:
        if (options.stacks and name not in options.stacks) or (options.simulated and name == "mvapich"):
            continue
        stack = STACKS[name]
        environment = environment_for(stack, options.simulated, settings)
        floor = seconds([*stack.mpiexec(), BUILD / "benchmarks/floor", stack.library], environment, options, (0,))
        for arguments in variants:
            label = " ".join([name, *(f"{key}={value}" for key, value in settings.items()), *arguments])
            show(f"{label}, alone", seconds([CHECK, *arguments], environment, options), floor)
            show(f"{label}, under mpiexec", seconds([*stack.mpiexec(), CHECK, *arguments], environment, options), floor)


SECTIONS: dict[str, Callable[[Options], None]] = {"checks": checks}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"some of: {' '.join(SECTIONS)}")
    parser.add_argument("--stacks", nargs="+", help="only these, in the checks section")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--simulated", action="store_const", const="cuda", help="use the simulated device")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"unknown sections: {' '.join(sorted(unknown))}")
    print("| What | Measured | Floor or peer | Ratio |\n|---|---|---|---|")
    for name in options.sections or SECTIONS:
        SECTIONS[name](options)


if __name__ == "__main__":
    main()
