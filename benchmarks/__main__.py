"""Times opsrt beside its peers."""

import argparse
import os
import re
import sys
import time
import traceback

from benchmarks import chart, report, tables
from benchmarks.harness import TimingOptions, measure_row


def parse_arguments():
    module_names = tables.list_module_names()
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any part of: {', '.join(module_names)}")
    parser.add_argument("-k", default="", metavar="REGEX", help="only rows whose 'op case' matches")
    parser.add_argument("--write", action="store_true", help="save results and update the docs")
    for flag, default, description in [
        ("--rounds", TimingOptions.round_count, "timed blocks for each contender"),
        ("--block-seconds", TimingOptions.block_seconds, "minimum duration of a block"),
        ("--settle-seconds", TimingOptions.settle_seconds, "pause before each block"),
    ]:
        parser.add_argument(
            flag, type=type(default), default=default, help=f"{description} (default: {default})"
        )
    arguments = parser.parse_args()
    if arguments.write and arguments.k:
        parser.error("--write replaces whole tables, so it cannot be combined with -k")
    for selector in arguments.tables:
        if not any(tables.is_selected(name, selector) for name in module_names):
            parser.error(f"no table matches {selector!r}")
    return arguments


def measure_rows(rows, options):
    """Print and return the measurements of `rows`, and the labels of the rows that raised."""
    measurements, failures = [], []
    for row in rows:
        try:
            measurements.append(measure_row(row, options))
        except Exception:
            traceback.print_exc()
            failures.append(f"{row.op} ({row.case})")
        else:
            print(report.format_row(measurements[-1]), flush=True)
    return measurements, failures


def main():
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    arguments = parse_arguments()
    options = TimingOptions(arguments.rounds, arguments.block_seconds, arguments.settle_seconds)
    all_failures = []
    for name, module in tables.import_tables(arguments.tables):
        start = time.perf_counter()
        print(f"\n{module.TITLE}\n{report.TABLE_HEADER}")
        rows = [
            row for row in module.build_rows() if re.search(arguments.k, f"{row.op} {row.case}")
        ]
        measurements, failures = measure_rows(rows, options)
        all_failures += failures
        print(f"{report.format_headline_mean(measurements)} ({time.perf_counter() - start:.0f} s)")
        if arguments.write:
            report.save_table(name, module.TITLE, measurements)
            report.write_pages()
    if arguments.write:
        chart.draw_chart()
    if all_failures:
        sys.exit(f"These rows failed and are missing from the results: {', '.join(all_failures)}")


if __name__ == "__main__":
    main()
