"""The layout of the hash table, which its driver and its generated loops share."""

from typing import NamedTuple

# The uint64 words through which the driver and the loops communicate.
STATE_FIELDS = ("multiplier", "shift", "mask", "capacity", "count", "position", "has_misses")
# A longer probe sequence means that the keys cluster, and the table is rebuilt with another hash.
MAX_PROBE_LENGTH = 512


class HashTableSpecialization(NamedTuple):
    """The compile-time parameters. A slot holds a key and its code plus 1, or zeros if empty."""

    key_bytes: int
    field_bytes: int  # of each of a slot's two fields
    infinity_bits: int  # the bit pattern of infinity if the keys are floats, or else 0
