"""Searches for input shapes that an op accepts together, by probing it with candidates."""

import math
from collections.abc import Callable, Iterator, Sequence
from random import Random

type Sizes = tuple[int, ...]

_MAX_UNIFORM_CANDIDATES = 300
_UNIFORM_CANDIDATES_PER_RANK_COMBINATION = 4
_RESIZE_ATTEMPTS_PER_INPUT = 8


def find_shapes(
    rng: Random, first_shape: Sizes, ranks: Sequence[range], accepts: Callable[[list[Sizes]], bool]
) -> list[Sizes] | None:
    """Return one shape for each input, or ``None`` if ``accepts`` rejects every candidate.

    Args:
        first_shape: The preferred shape of the first input.
        ranks: The ranks that each input may have.
    """
    for shape in _generate_similar_shapes(first_shape):
        for _ in range(1 if len(ranks) == 1 else 3):
            shapes = [shape, *(_derive_shape(rng, shape, allowed) for allowed in ranks[1:])]
            if accepts(shapes):
                return shapes
    # When every axis has the same length, any equality between axes holds: only ranks matter.
    candidate_count = _UNIFORM_CANDIDATES_PER_RANK_COMBINATION * math.prod(map(len, ranks))
    for _ in range(min(candidate_count, _MAX_UNIFORM_CANDIDATES)):
        size, common_rank = rng.choice((2, 3, 3, 4)), rng.choice(ranks[0])
        shapes = [
            (size,) * (common_rank if common_rank in r and rng.random() < 0.4 else rng.choice(r))
            for r in ranks
        ]
        if not accepts(shapes):
            shapes = [tuple(rng.choice((size, 1, 2, 3, 4)) for _ in shape) for shape in shapes]
            if not accepts(shapes):
                continue
        return _vary_sizes(rng, shapes, first_shape, accepts)
    return None


def _generate_similar_shapes(shape: Sizes) -> Iterator[Sizes]:
    """Yield ``shape``, then copies with one axis set to a usual channel count."""
    yield shape
    for size in 3, 1, 2, 4:
        for axis in reversed(range(len(shape))):
            yield (*shape[:axis], size, *shape[axis + 1 :])


def _derive_shape(rng: Random, shape: Sizes, ranks: range) -> Sizes:
    """Return a shape with a rank in ``ranks`` that has a common relation to ``shape``."""
    suffix = shape[rng.randint(0, len(shape)) :]
    candidates = [
        *[shape] * 4,
        suffix,
        tuple(rng.choice((size, size, 1)) for size in suffix),  # broadcasts to it
        shape[-1:],  # a parameter for each channel
        shape[:-1],  # a label for each row
        (*shape[-1:], rng.randint(1, 5)),  # the right operand of a matrix product
    ]
    random_shape = tuple(rng.choice((*shape, 1, 2, 3)) for _ in range(rng.choice(ranks)))
    return rng.choice([sizes for sizes in candidates if len(sizes) in ranks] or [random_shape])


def _vary_sizes(
    rng: Random, shapes: list[Sizes], preferred_sizes: Sizes, accepts: Callable[[list[Sizes]], bool]
) -> list[Sizes]:
    """Resize random groups of axes, at most one in each input, while ``accepts`` holds."""
    for _ in range(_RESIZE_ATTEMPTS_PER_INPUT * len(shapes)):
        size = rng.choice((*preferred_sizes, 2, 5))
        resized = [list(shape) for shape in shapes]
        for shape in resized:
            if shape and rng.random() < 0.6:
                shape[rng.randrange(len(shape))] = size
        candidate = [tuple(shape) for shape in resized]
        is_bounded = all(sum(size > 20 for size in shape) <= 1 for shape in candidate)
        if is_bounded and accepts(candidate):
            shapes = candidate
    return shapes
