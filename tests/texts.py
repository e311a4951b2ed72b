"""Test strings in many scripts, with the line endings, marks and whitespace of real files."""

from itertools import pairwise

import numpy as np

LINES = [
    "\ufeffname,city,remark\r\n",
    "The quick brown fox, aged 3, jumps  over the lazy dog.\r\n",
    "",
    "  Größere Straßen führen über die Brücke\t",
    "Ο ΚΟΣΜΟΣ είναι μικρός, αλλά η ΟΔΟΣ μακριά",
    "Вчера шёл снег, а сегодня — дождь\n",
    "今日は晴れ、明日は雨、明後日は雪。",
    "ذهب الولد إلى المدرسة, صباحاً",
    "आज मौसम बहुत अच्छा है",
    "İstanbul'da ılık bir akşam",
    "\r\n",
    "👩‍👩‍👧 🇯🇵,😀,,👍🏽 ",
    "no\u00a0break\x1cand\u3000wide\x85spaces",
    "nul\0 inside, and last\0",
    "𐐀𐐨 ǅ ﬁ Ⱥ ſ ẞ ŉ",
    ",",
    " \t\v\f ",
    "a--b---c----",
    "long" * 100,
]


def make_text(items):
    return np.array(items, "T")


def make_bytes(items):
    """Return nested lists of text as an array of bytes."""
    return np.asarray(np.frompyfunc(str.encode, 1, 1)(np.array(items, object)), object)


def split_rows(ragged):
    """Return the rows of a (values, row_splits) pair as nested lists."""
    values, splits = ragged
    return [values[a:b].tolist() for a, b in pairwise(splits)]


def make_random_strings(count, alphabet, max_length=12, seed=0):
    """Return ``count`` concatenations of up to ``max_length`` random items of ``alphabet``."""
    rng = np.random.default_rng(seed)
    index_lists = (
        rng.integers(len(alphabet), size=n) for n in rng.integers(max_length + 1, size=count)
    )
    return ["".join(alphabet[k] for k in indices) for indices in index_lists]
