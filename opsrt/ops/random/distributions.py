"""Ops that draw new arrays from probability distributions."""

import sys
from typing import Annotated, Any

import numpy as np

import opsrt
from opsrt import Among, Arg, Array, Between, Floats, Like, Numbers, Shape
from opsrt.ops.dtype_utils import Real, get_float_dtype, is_integer_dtype
from opsrt.ops.random.seeds import Seed, make_generator
from opsrt.ops.shape.axes import IndexDType, to_tuple, validate_rank
from opsrt.ops.shape.creation import NewShape

FloatDType = Annotated[opsrt.DType, Among(Floats)]
NumberDType = Annotated[opsrt.DType, Among(Numbers)]
Finite = Annotated[float, Between(-sys.float_info.max, sys.float_info.max)]
UniformBound = Annotated[int | Finite, Arg("t")]
_MAX_POISSON_RATE = 2.0**62

_declare_distribution = opsrt.op(
    shape=lambda shape: validate_rank(to_tuple(shape)), dtype=lambda dtype: dtype
)


@opsrt.op(
    shape=lambda shape: validate_rank(to_tuple(shape)),
    dtype=lambda dtype: dtype,
    aliases=["random_uniform"],
)
def randomuniform(
    shape: NewShape,
    low: UniformBound = 0,
    high: UniformBound = 1,
    *,
    dtype: Annotated[NumberDType, Arg("i"), Arg("d")] = "float32",
    seed: Seed,
) -> Numbers:
    """Draw numbers uniformly from ``low`` up to but excluding ``high``.

    >>> values = ops.randomuniform(1000, 1, 7, dtype="int32", seed=1)
    >>> np.unique(values).tolist()
    [1, 2, 3, 4, 5, 6]
    """
    generator, sizes = make_generator(seed), to_tuple(shape)
    first = opsrt.cast_scalar_checked(low, dtype, "low")
    if is_integer_dtype(dtype) and low < high:
        last = opsrt.cast_scalar_checked(high - 1, dtype, "high - 1")
        return np.asarray(generator.integers(first, last, sizes, dtype, endpoint=True))
    limit = opsrt.cast_scalar_checked(high, dtype, "high")
    if not -np.inf < first < limit < np.inf:
        raise opsrt.ArgumentError(
            f"'low' and 'high' need finite {dtype} values with low < high, got {low} and {high}"
        )
    fractions = generator.random(sizes, get_float_dtype(dtype))
    values = fractions * float(limit) + (1 - fractions) * float(first)
    # Rounding can reach the limit, which is excluded.
    return np.asarray(np.clip(values.astype(dtype), first, np.nextafter(limit, first)), dtype)


@_declare_distribution
def random_normal(
    shape: NewShape,
    *,
    mean: Finite = 0.0,
    stddev: Annotated[float, Between(0, sys.float_info.max)] = 1.0,
    dtype: FloatDType = "float32",
    seed: Seed,
) -> Floats:
    """Draw numbers from the normal distribution.

    >>> round(float(ops.random_normal(10000, mean=5.0, seed=1).mean()), 1)
    5.0
    """
    values = make_generator(seed).standard_normal(to_tuple(shape), get_float_dtype(dtype))
    return np.asarray(values * stddev + mean, dtype)


@_declare_distribution
def random_exponential(
    shape: NewShape,
    *,
    rate: Annotated[float, Between(sys.float_info.min, sys.float_info.max)] = 1.0,
    dtype: FloatDType = "float32",
    seed: Seed,
) -> Floats:
    """Draw numbers from the exponential distribution, whose mean is ``1 / rate``.

    >>> round(float(ops.random_exponential(10000, rate=2.0, seed=1).mean()), 1)
    0.5
    """
    values = make_generator(seed).standard_exponential(to_tuple(shape), get_float_dtype(dtype))
    return np.asarray(values / rate, dtype)


@_declare_distribution
def random_bernoulli(
    shape: NewShape,
    *,
    probability: Annotated[float, Between(0, 1)] = 0.5,
    dtype: Annotated[opsrt.DType, Among(Real)] = "float32",
    seed: Seed,
) -> Real:
    """Draw ones with ``probability``, and else zeros.

    >>> round(float(ops.random_bernoulli(10000, probability=0.3, seed=1).mean()), 1)
    0.3
    """
    return np.asarray(make_generator(seed).random(to_tuple(shape)) < probability, dtype)


def _infer_sample_shape(*parameters: Shape, shape: NewShape) -> Shape:
    return validate_rank(to_tuple(shape) + opsrt.broadcast_shapes(*parameters))


def _check_gamma_parameters(alpha: Array, beta: Array | None) -> None:
    for name, values in ("alpha", alpha), ("beta", beta):
        if values is not None and not (np.isfinite(values) & (values > 0)).all():
            raise opsrt.ArgumentError(f"{name!r} needs finite positive values, got {values}")


@opsrt.op(
    shape=_infer_sample_shape,
    dtype=lambda alpha, dtype: dtype or alpha,
    check=_check_gamma_parameters,
)
def random_gamma(
    shape: NewShape,
    alpha: Floats,
    beta: Annotated[Floats | None, Like("alpha")] = None,
    *,
    dtype: FloatDType | None = None,
    seed: Seed,
) -> Floats:
    """Draw from the gamma distributions with shapes ``alpha`` and rates ``beta``, by default 1.

    The result has the axes ``shape``, then those to which the parameters broadcast. The default
    ``dtype`` is that of ``alpha``.

    >>> ops.random_gamma(10000, [1.0, 6.0], 2.0, seed=1).mean(0).round(1)
    array([0.5, 3. ])
    """
    rates = np.ones(()) if beta is None else beta.astype(np.float64)
    sizes: Any = _infer_sample_shape(alpha.shape, rates.shape, shape=shape)
    values = make_generator(seed).standard_gamma(alpha.astype(np.float64), sizes)
    return np.asarray(values / rates, dtype or alpha.dtype)


def _check_rates(rate: Array) -> None:
    if not ((rate >= 0) & (rate.astype(np.float64) <= _MAX_POISSON_RATE)).all():
        raise opsrt.ArgumentError(f"'rate' needs values from 0 to 2**62, got {rate}")


@opsrt.op(shape=_infer_sample_shape, dtype=lambda rate, dtype: dtype or rate, check=_check_rates)
def random_poisson(
    shape: NewShape, rate: Floats, *, dtype: NumberDType | None = None, seed: Seed
) -> Numbers:
    """Draw counts from the Poisson distributions with the means ``rate``.

    The result has the axes ``shape``, then those of ``rate``, and by default its dtype.

    >>> ops.random_poisson(10000, [1.0, 6.0], seed=1).mean(0).round()
    array([1., 6.])
    """
    counts = make_generator(seed).poisson(rate.astype(np.float64), to_tuple(shape) + rate.shape)
    dtype = dtype or rate.dtype
    opsrt.cast_scalar_checked(int(counts.max(initial=0)), dtype, "a count")
    return np.asarray(counts, dtype)


def _infer_multinomial_shape(logits: Shape, num_samples: int, axis: int) -> Shape:
    axis = opsrt.axis_index(axis, 2)
    if logits[axis] == 0:
        raise opsrt.ShapeError(f"'logits' needs a class along axis {axis}, got shape {logits}")
    return (logits[0], num_samples) if axis else (num_samples, logits[1])


def _search_rows(boundaries: Array, targets: Array) -> Array:
    """Return, for each of ``targets``, how many of the sorted ``boundaries`` in its row it reaches.

    Every target is below the last boundary of its row.
    """
    counts, last_index = np.zeros(targets.shape, np.int64), boundaries.shape[1] - 1
    for bit in reversed(range(last_index.bit_length())):
        probes = np.minimum(counts + (1 << bit) - 1, last_index)
        counts += (np.take_along_axis(boundaries, probes, 1) <= targets) * (1 << bit)
    return counts


@opsrt.op(shape=_infer_multinomial_shape, dtype=lambda dtype: dtype)
def random_multinomial(
    logits: Annotated[Floats, opsrt.Rank(2, 2)],
    num_samples: Annotated[int, Between(0)],
    *,
    axis: int = -1,
    dtype: Annotated[IndexDType, Arg("i"), Arg("d")] = "int64",
    seed: Seed,
) -> opsrt.Integers:
    """Draw ``num_samples`` class indices from each distribution ``softmax(logits, axis)``.

    The samples replace the classes along ``axis``. A logit of minus infinity is never drawn.

    >>> ops.random_multinomial([[-np.inf, 0.0], [0.0, -np.inf]], 3, seed=1)
    array([[1, 1, 1],
           [0, 0, 0]])
    """
    rows = np.moveaxis(logits, axis, 1).astype(np.float64, order="C")
    largest = rows.max(1, keepdims=True)
    if not np.isfinite(largest).all():
        raise opsrt.ArgumentError(
            "'logits' needs a finite value in each distribution, and no NaN or plus infinity"
        )
    totals = np.exp(rows - largest).cumsum(1)
    fractions = make_generator(seed).random((len(rows), num_samples))
    return np.moveaxis(_search_rows(totals / totals[:, -1:], fractions), 1, axis).astype(dtype)


@randomuniform.strategy
def _draw_bounds(draw: Any) -> dict[str, Any]:
    return {"low": draw.integer(0, 3), "high": draw.integer(4, 9)}


@random_gamma.strategy
def _draw_gamma_parameters(draw: Any) -> dict[str, Any]:
    shape = draw.shape((0, 2))
    beta = draw.choice([draw.array("beta", shape[-1:], 0.5, 4), None])
    return {"alpha": draw.array("alpha", shape, 0.5, 4), "beta": beta}


@random_poisson.strategy
def _draw_rates(draw: Any) -> dict[str, Any]:
    return {"rate": draw.array("rate", draw.shape((0, 2)), 0, 20)}
