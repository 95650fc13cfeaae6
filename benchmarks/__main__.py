"""`python -m benchmarks [SUITE ...]` prints each measurement, and then the table of targets."""

import argparse
import time

from benchmarks import (
    commands,
    conjectures,
    continuous,
    dimensions,
    learners,
    limits,
    measures,
    proofs,
    tiny,
)
from benchmarks.harness import Log, Row

SUITES = {
    suite.__name__: suite
    for suite in (
        *(dimensions.tables_30, dimensions.tables_50, dimensions.tables_100, dimensions.lakes),
        *(learners.golf_steps, learners.golf_runs, commands.startup, learners.olive_runs),
        *(learners.linear_steps, learners.class_infimum),
        *(dimensions.large_lakes, dimensions.profile, commands.loading, commands.sweep),
        *(dimensions.sizes, learners.step_sizes, limits.time_limits, limits.time_limits_with_files),
        *(continuous.continuous, continuous.continuous_sizes),
        *(proofs.proofs, tiny.tiny),
        *(measures.measures, conjectures.conjectures),
    )
}
ON_REQUEST = ["time_limits"]  # it takes nearly half an hour
QUICK = ["tiny", "tables_50", "golf_steps", "class_infimum", "startup"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}")
    parser.add_argument("--quick", action="store_true", help=f"run {', '.join(QUICK)}")
    arguments = parser.parse_args()
    chosen = arguments.suites + QUICK * arguments.quick or [
        name for name in SUITES if name not in ON_REQUEST
    ]
    for unknown in set(chosen) - set(SUITES):
        parser.error(f"there is no suite {unknown!r}")
    log, rows = Log(), []
    for name in chosen:
        print(f"\n{name}")
        started = time.perf_counter()
        rows += SUITES[name](log)
        print(f"{name} took {time.perf_counter() - started:.0f} s", flush=True)
    peak = log.megabytes
    rows.append(Row("peak memory of beopt", "", "1,024 MiB", f"{peak:.0f} MiB", peak < 1024))
    print("\n| work | peer | target | measured | met |\n|---|---|---|---|---|")
    for row in rows:
        met = {True: "yes", False: "NO", None: ""}[row.met]
        print(f"| {row.work} | {row.peer} | {row.target} | {row.measured} | {met} |")


if __name__ == "__main__":
    main()
