"""The compile-time parameters of the copy and take loops."""

from typing import NamedTuple

from opsrt.engine.ir.types import DType

MAX_MOVE_BYTES = 64  # the widest single load or store


class MoveStrategy(NamedTuple):
    """How a run of contiguous bytes is copied."""

    move_bytes: int  # the size of each load and store, a power of two
    is_single_move: bool  # the run has exactly that size
    is_streaming: bool  # the stores are non-temporal


class CopySpecialization(NamedTuple):
    strategy: MoveStrategy
    outer_rank: int  # the number of axes around the innermost loop
    has_contiguous_rows: bool  # the innermost loop is one long run in both arrays


class TakeSpecialization(NamedTuple):
    strategy: MoveStrategy
    index_dtype: DType
    index_depth: int  # coordinates per index
    use_prefetch: bool  # the source exceeds the cache
