import gc

import numpy as np
import pytest

import opsrt
from opsrt import ops
from opsrt.ops.strings import vocabulary_cache
from tests.texts import LINES, make_bytes, make_random_strings, make_text


@pytest.mark.parametrize("token_count", [5, 3000])
@pytest.mark.parametrize("kind", ["text", "integers"])
def test_lookup_matches_dict(engine, kind, token_count):
    tokens = make_random_strings(3000, ["a", "\0", "é", "12345678"], max_length=5) + LINES
    if kind == "integers":
        tokens = (np.random.default_rng(0).integers(-500, 500, 3000) * 2**50).tolist()
    vocabulary = list(dict.fromkeys(tokens))[::2]
    ids = {entry: index for index, entry in enumerate(vocabulary)}
    expected = [ids.get(token, -1) for token in tokens[:token_count]]
    assert ops.vocabulary_lookup(tokens[:token_count], vocabulary).tolist() == expected


def test_empty_vocabulary():
    assert ops.vocabulary_lookup([b"\xff"], [], oov_id=7).tolist() == [7]
    assert ops.vocabulary_lookup([3], [], oov_id=7).tolist() == [7]


@pytest.mark.parametrize("token_count", [0, 1, 5])
@pytest.mark.parametrize("vocabulary", [list("abcba"), [7, 8, 9, 8, 7]])
def test_duplicate_entry_is_rejected(engine, vocabulary, token_count):
    with pytest.raises(opsrt.ArgumentError, match=rf"got {vocabulary[1]!r} again at \[3\]"):
        ops.vocabulary_lookup(np.array(vocabulary)[:token_count], vocabulary)


@pytest.fixture
def indexed_sizes(monkeypatch):
    """Record the size of each vocabulary that is indexed."""
    sizes, build = [], vocabulary_cache.build_id_mapping

    def build_and_record(entries):
        sizes.append(len(entries))
        return build(entries)

    monkeypatch.setattr(vocabulary_cache, "build_id_mapping", build_and_record)
    return sizes


@pytest.mark.parametrize(
    "make_array", [make_text, make_bytes, lambda x: np.array(list(map(len, x)))]
)
def test_vocabulary_is_indexed_once(make_array, indexed_sizes):
    vocabulary = make_array(["a" * length for length in range(40)])
    for index in range(40):
        assert ops.vocabulary_lookup(vocabulary[index : index + 1], vocabulary).tolist() == [index]
    assert indexed_sizes == [40]


@pytest.mark.parametrize("make_array", [make_text, make_bytes])
def test_changed_vocabulary_is_indexed_again(make_array):
    vocabulary = make_array(["0", "1", "2", "3", "4" * 300, "5"])
    previous = vocabulary[4:5].copy()
    # Strings of one length can overwrite each other without changing the element that locates them.
    for length in 300, 300, 20, 20, 16, 16, 15, 15, 1, 1, 20, 0:
        entry = make_array([("a" if previous != make_array(["a" * length]) else "b") * length])
        assert ops.vocabulary_lookup(entry, vocabulary).tolist() == [-1]
        vocabulary[4:5] = entry
        assert ops.vocabulary_lookup(np.append(entry, previous), vocabulary).tolist() == [4, -1]
        previous = entry


def test_converted_vocabulary_is_indexed_once(indexed_sizes):
    vocabulary = np.array(["one", "two", "three" * 9])
    assert [ops.vocabulary_lookup(word, vocabulary) for word in vocabulary.tolist()] == [0, 1, 2]
    assert indexed_sizes == [3]


def test_views_of_one_array_are_not_confused():
    entries = np.arange(10)
    for view, expected in (entries, 3), (entries[::-1], 6), (entries[2:], 1), (entries[::2], -1):
        assert ops.vocabulary_lookup(3, view) == expected


def test_cache_entry_is_removed_with_its_array():
    vocabulary = np.arange(10)
    key = id(vocabulary)
    ops.vocabulary_lookup(3, vocabulary)
    assert key in vocabulary_cache._indexes
    del vocabulary
    gc.collect()
    assert key not in vocabulary_cache._indexes
