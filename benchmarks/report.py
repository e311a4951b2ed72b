"""Stores measurements, and formats them as the Markdown tables of the manual."""

import json
import re
import statistics
from dataclasses import asdict
from pathlib import Path

from benchmarks.harness import Measurement
from benchmarks.tables import list_module_names

RESULTS_PATH = Path(__file__).with_name("results.jsonl")
DOCS_DIRECTORY = Path(__file__).parent.parent / "docs"
SUMMARY_PAGE = DOCS_DIRECTORY / "performance.md"
TABLES_PAGE = DOCS_DIRECTORY / "benchmark-tables.md"
TABLE_HEADER = (
    "| Op | Case | opsrt, ms | Fastest peer, ms | Speed-up | Other peers | Time / copy time |\n"
    "|---|---|--:|---|--:|---|--:|"
)


def read_records():
    return [json.loads(line) for line in RESULTS_PATH.read_text(encoding="utf-8").splitlines()]


def save_table(name, title, measurements):
    """Replace the stored measurements of the table `name`, and drop those of deleted tables."""
    other_names = set(list_module_names()) - {name}
    records = [record for record in read_records() if record["table"] in other_names]
    records += [{"table": name, "title": title, **asdict(item)} for item in measurements]
    records.sort(key=lambda record: record["table"])
    RESULTS_PATH.write_text("".join(f"{json.dumps(r)}\n" for r in records), encoding="utf-8")


def load_tables():
    """Return the stored measurements, by table title."""
    tables = {}
    for record in read_records():
        del record["table"]
        tables.setdefault(record.pop("title"), []).append(Measurement(**record))
    return tables


def list_speedups(measurements, *, headline_only):
    """Return the speed-ups that count in a mean, which those of call-only rows never do."""
    return [
        item.speedup
        for item in measurements
        if not item.call_only and (item.headline or not headline_only)
    ]


def format_number(value):
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def format_speedup(speedup):
    return f"{speedup:.2f}x" if speedup >= 1 else f"**{speedup:.2f}x**"


def format_mean(speedups):
    return format_speedup(statistics.geometric_mean(speedups)) if speedups else ""


def format_cells(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def format_row(item):
    """Return the table row of the `Measurement` `item`."""
    (fastest, fastest_seconds), *others = sorted(item.peer_seconds.items(), key=lambda p: p[1])
    return format_cells(
        item.op,
        item.case + " †" * item.headline + " ‡" * item.call_only,
        format_number(item.seconds * 1e3),
        f"{fastest} {format_number(fastest_seconds * 1e3)}",
        format_speedup(item.speedup),
        ", ".join(f"{name} {format_number(seconds / item.seconds)}x" for name, seconds in others),
        f"{item.seconds / item.copy_seconds:.2f}" if item.copy_seconds else "",
    )


def format_headline_mean(measurements):
    speedups = list_speedups(measurements, headline_only=True)
    if not speedups:
        return "This table has no headline rows."
    return f"Geometric mean of the {len(speedups)} rows marked †: {format_mean(speedups)}."


def format_summary(tables):
    lines = [
        "| Group | Headline rows | Geometric mean | All rows | Geometric mean |",
        "|---|--:|--:|--:|--:|",
    ]
    for title, measurements in tables.items():
        headline = list_speedups(measurements, headline_only=True)
        overall = list_speedups(measurements, headline_only=False)
        cells = len(headline), format_mean(headline), len(overall), format_mean(overall)
        lines.append(format_cells(title, *cells))
    return "\n".join(lines)


def format_losses(tables):
    lines = ["| Group | Headline rows that are slower than the fastest peer |", "|---|---|"]
    for title, measurements in tables.items():
        losses = [item for item in measurements if item.headline and item.speedup < 1]
        losses.sort(key=lambda item: item.speedup)
        if losses:
            labels = (f"`{item.op}` {item.speedup:.2f}x ({item.fastest_peer})" for item in losses)
            lines.append(format_cells(title, ", ".join(labels)))
    return "\n".join(lines)


def replace_section(page_path, name, text):
    """Put `text` between the markers `<!-- name -->` and `<!-- /name -->` of a Markdown page."""
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    page, match_count = re.subn(
        f"(?s){opening}.*{closing}",
        lambda _: f"{opening}\n\n{text}\n\n{closing}",
        page_path.read_text(encoding="utf-8"),
    )
    if not match_count:
        raise ValueError(f"{page_path} has no {opening} section")
    page_path.write_text(page, encoding="utf-8")


def write_pages():
    """Regenerate the summary, the list of losses and the full tables from the stored results."""
    tables = load_tables()
    sections = [
        f"## {title}\n\n{format_headline_mean(measurements)}\n\n"
        + "\n".join([TABLE_HEADER, *map(format_row, measurements)])
        for title, measurements in tables.items()
    ]
    replace_section(TABLES_PAGE, "tables", "\n\n".join(sections))
    replace_section(SUMMARY_PAGE, "summary", format_summary(tables))
    replace_section(SUMMARY_PAGE, "losses", format_losses(tables))
