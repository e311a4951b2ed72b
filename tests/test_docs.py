import re

import pytest

import opsrt
from tests.support import ROOT, run_python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def read_examples(page):
    """Return the Python code blocks of the Markdown file `page`."""
    return EXAMPLE.findall(page.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if read_examples(p) and p.stem != "pytorch"],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path):
    run_python("\n".join(read_examples(page)), tmp_path)


def test_migration_tables_name_existing_ops():
    text = (ROOT / "docs" / "coming-from.md").read_text(encoding="utf-8")
    op_names = set(re.findall(r"`ops\.(\w+)", text))
    assert op_names
    assert op_names <= set(opsrt.names())
