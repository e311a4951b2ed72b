"""A cache of the dictionaries that map the entries of vocabulary arrays to their ids."""

import weakref
from collections import deque
from typing import Any

import numpy as np

import opsrt
from opsrt import Array


def build_id_mapping(entries: list[Any]) -> tuple[dict[Any, int], int]:
    """Map ``entries`` to their indices. Also returns the index of the first duplicate, or -1."""
    ids: dict[Any, int] = {}
    for index, entry in enumerate(entries):
        if ids.setdefault(entry, index) != index:
            return ids, index
    return ids, -1


class VocabularyIndex:
    """The ids of a vocabulary's entries, and a snapshot that detects any change to the array."""

    def __init__(self, vocabulary: Array) -> None:
        self.ids, self.duplicate_index = build_id_mapping(vocabulary.tolist())
        # The copy also keeps `bytes` objects alive, so that no new object reuses their addresses.
        self._snapshot, self._raw_elements = vocabulary.copy(), vocabulary.tobytes()
        # StringDType stores a short string inside its element (NEP 55). For a longer one the
        # element holds only an offset, so the string has to be compared by value.
        self._is_long = None
        if vocabulary.dtype.kind == "T":
            self._is_long = opsrt.get_byte_lengths(vocabulary) >= vocabulary.itemsize

    def matches(self, vocabulary: Array) -> bool:
        """Return whether ``vocabulary`` holds the entries that were indexed."""
        if vocabulary.dtype != self._snapshot.dtype or vocabulary.tobytes() != self._raw_elements:
            return False
        if self._is_long is None:
            return True
        differs = np.zeros(vocabulary.size, bool)
        return not np.not_equal(vocabulary, self._snapshot, out=differs, where=self._is_long).any()


# Keyed by the id of the array that owns the memory, and removed when that array is freed.
_indexes: dict[int, VocabularyIndex] = {}
# Serves a vocabulary that each call converts to a new array, such as a list.
_newest_index: deque[VocabularyIndex] = deque(maxlen=1)


def get_vocabulary_index(vocabulary: Array) -> VocabularyIndex:
    """Return the index of the vector ``vocabulary``, building it if it is new or has changed."""
    owner = vocabulary.base if isinstance(vocabulary.base, np.ndarray) else vocabulary
    cached = _indexes.get(id(owner))
    if cached is None:
        weakref.finalize(owner, _indexes.pop, id(owner), None)
    candidates = [cached] if cached else list(_newest_index)
    index = next((candidate for candidate in candidates if candidate.matches(vocabulary)), None)
    if index is None:
        index = VocabularyIndex(vocabulary)
        _newest_index.append(index)
    _indexes[id(owner)] = index
    return index
