"""The orders of the axes of a sequence: T is time, N the batch and C the features."""

from opsrt import Array


def make_sequence_pattern(layout: str, features: str) -> str:
    """Return the shape pattern of a sequence in ``layout``, with the term ``features`` for C."""
    return " ".join({"T": "time", "N": "batch", "C": features}[letter] for letter in layout)


def convert_layout(sequence: Array, source: str, target: str) -> Array:
    return sequence.transpose([source.index(letter) for letter in target])
