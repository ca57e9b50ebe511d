"""Timing contenders in turn, so that a drift in the machine's speed falls on all alike."""

import statistics
import subprocess
import sys
import time

PROGRAM = [sys.executable, "-m", "readability_lightning"]


def alternate(contenders, rounds):
    """For each name, what its function returned in each round. Every round starts with another contender."""
    names, results = list(contenders), {name: [] for name in contenders}
    for number in range(rounds):
        for name in names[number % len(names) :] + names[: number % len(names)]:
            results[name].append(contenders[name]())
    return results


def process(*command):
    """The seconds and peak gigabytes of a whole process."""
    started = time.perf_counter()
    # A child's peak starts at its parent's, so a small process stands between us.
    between = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL); "
    between += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    done = subprocess.run([sys.executable, "-S", "-c", between, *map(str, command)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - started, int(done.stdout) / (1e9 if sys.platform == "darwin" else 1e6)


def spread(values, digits=2):
    return f"{statistics.median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def show(title, unit, results, digits=2):
    """The median and range of each contender, and of the first one's ratio to it within a round."""
    (first, own), *_ = results.items()
    print(f"\n| {title} | {unit} | {first} ÷ this |\n|---|---|---|")
    for name, values in results.items():
        ratios = "" if name == first else spread([a / b for a, b in zip(own, values, strict=True)], 2)
        print(f"| {name} | {spread(values, digits)} | {ratios} |", flush=True)
