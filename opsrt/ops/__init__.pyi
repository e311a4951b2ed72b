# Written by `make stubs` from the ops' declarations.
# mypy: disable-error-code="override"
# ruff: noqa: I001
from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike, DTypeLike

from opsrt import Array, Op

import opsrt.ops.image.features.corners
import opsrt.ops.image.features.hog
import opsrt.ops.image.features.optical_flow
import opsrt.ops.image.segmentation.connected_components
import opsrt.ops.image.statistics.mean_stddev
import opsrt.ops.indexing.selection
import opsrt.ops.indexing.top_k
import opsrt.ops.indexing.unique
import opsrt.ops.linalg.decompositions
import opsrt.ops.nn.normalization
import opsrt.ops.nn.pooling_layers
import opsrt.ops.nn.recurrent.cells
import opsrt.ops.nn.recurrent.lstm
import opsrt.ops.nn.recurrent.rnn
import opsrt.ops.nn.recurrent.sru
import opsrt.ops.nn.updaters
import opsrt.ops.reduction.moments
import opsrt.ops.strings.ragged
import opsrt.ops.strings.splitting

type _Out = Array | Sequence[Array] | None

class _Where(Op[..., Any]):
    def __call__(
        self,
        condition: ArrayLike,
        x: ArrayLike | None = ...,
        y: ArrayLike | None = ...,
        *,
        out: _Out = ...,
    ) -> Array: ...

Where: _Where

class _abs(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

abs: _abs

class _absolute_difference(Op[..., Any]):
    def __call__(
        self, a: ArrayLike, b: ArrayLike, *, dtype: DTypeLike | None = ..., out: _Out = ...
    ) -> Array: ...

absolute_difference: _absolute_difference

class _absolute_difference_loss(Op[..., Any]):
    def __call__(
        self,
        predictions: ArrayLike,
        weights: ArrayLike,
        labels: ArrayLike,
        *,
        reduction: Literal["none", "sum", "weighted_mean", "nonzero_mean"] = ...,
        out: _Out = ...,
    ) -> Array: ...

absolute_difference_loss: _absolute_difference_loss

class _accumulate(Op[..., Any]):
    def __call__(self, image: ArrayLike, accumulator: ArrayLike, *, out: _Out = ...) -> Array: ...

accumulate: _accumulate

class _accumulate_squared(Op[..., Any]):
    def __call__(
        self, image: ArrayLike, accumulator: ArrayLike, shift: int = ..., *, out: _Out = ...
    ) -> Array: ...

accumulate_squared: _accumulate_squared

class _accumulate_weighted(Op[..., Any]):
    def __call__(
        self, image: ArrayLike, accumulator: ArrayLike, alpha: float, *, out: _Out = ...
    ) -> Array: ...

accumulate_weighted: _accumulate_weighted

class _acos(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

acos: _acos

class _acosh(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

acosh: _acosh

class _ada_delta_updater(Op[..., Any]):
    def __call__(
        self,
        gradient: ArrayLike,
        second_moment: ArrayLike,
        update_second_moment: ArrayLike,
        rho: float = ...,
        epsilon: float = ...,
        *,
        out: _Out = ...,
    ) -> opsrt.ops.nn.updaters.AdaDeltaStep: ...

ada_delta_updater: _ada_delta_updater

class _ada_grad_updater(Op[..., Any]):
    def __call__(
        self,
        gradient: ArrayLike,
        sum_of_squares: ArrayLike,
        learning_rate: float = ...,
        epsilon: float = ...,
        *,
        out: _Out = ...,
    ) -> opsrt.ops.nn.updaters.AdaGradStep: ...

ada_grad_updater: _ada_grad_updater

class _ada_max_updater(Op[..., Any]):
    def __call__(
        self,
        gradient: ArrayLike,
        max_magnitude: ArrayLike,
        first_moment: ArrayLike,
        learning_rate: float = ...,
        beta1: float = ...,
        beta2: float = ...,
        epsilon: float = ...,
        *,
        iteration: int = ...,
        out: _Out = ...,
    ) -> opsrt.ops.nn.updaters.AdaMaxStep: ...

ada_max_updater: _ada_max_updater

class _adam_updater(Op[..., Any]):
    def __call__(
        self,
        gradient: ArrayLike,
        second_moment: ArrayLike,
        first_moment: ArrayLike,
        learning_rate: float = ...,
        beta1: float = ...,
        beta2: float = ...,
        epsilon: float = ...,
        *,
        iteration: int = ...,
        out: _Out = ...,
    ) -> opsrt.ops.nn.updaters.AdamStep: ...

adam_updater: _adam_updater

class _adaptive_threshold(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        size: int,
        offset: float = ...,
        method: Literal["mean", "gaussian"] = ...,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

adaptive_threshold: _adaptive_threshold

class _add(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

add: _add

class _adjust_contrast(Op[..., Any]):
    def __call__(self, image: ArrayLike, factor: ArrayLike, *, out: _Out = ...) -> Array: ...

adjust_contrast: _adjust_contrast

class _adjust_contrast_v2(Op[..., Any]):
    def __call__(self, image: ArrayLike, factor: ArrayLike, *, out: _Out = ...) -> Array: ...

adjust_contrast_v2: _adjust_contrast_v2

class _adjust_hue(Op[..., Any]):
    def __call__(
        self, image: ArrayLike, delta: ArrayLike, *, axis: int = ..., out: _Out = ...
    ) -> Array: ...

adjust_hue: _adjust_hue

class _adjust_saturation(Op[..., Any]):
    def __call__(
        self, image: ArrayLike, factor: ArrayLike, *, axis: int = ..., out: _Out = ...
    ) -> Array: ...

adjust_saturation: _adjust_saturation

class _all(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

all: _all

class _ams_grad_updater(Op[..., Any]):
    def __call__(
        self,
        gradient: ArrayLike,
        second_moment: ArrayLike,
        first_moment: ArrayLike,
        max_second_moment: ArrayLike,
        learning_rate: float = ...,
        beta1: float = ...,
        beta2: float = ...,
        epsilon: float = ...,
        *,
        iteration: int = ...,
        out: _Out = ...,
    ) -> opsrt.ops.nn.updaters.AmsGradStep: ...

ams_grad_updater: _ams_grad_updater

class _any(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

any: _any

class _apply_sgd(Op[..., Any]):
    def __call__(
        self,
        parameters: ArrayLike,
        gradient: ArrayLike,
        learning_rate: float = ...,
        *,
        out: _Out = ...,
    ) -> Array: ...

apply_sgd: _apply_sgd

class _argamax(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        dtype: DTypeLike = ...,
        out: _Out = ...,
    ) -> Array: ...

argamax: _argamax

class _argamin(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        dtype: DTypeLike = ...,
        out: _Out = ...,
    ) -> Array: ...

argamin: _argamin

class _argmax(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        dtype: DTypeLike = ...,
        out: _Out = ...,
    ) -> Array: ...

argmax: _argmax

class _argmax_pool_nd(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        *,
        kernel_size: int | Sequence[int] | Array,
        strides: int | Sequence[int] | Array | None = ...,
        pads: int | Sequence[int] | Array | Sequence[Sequence[int] | Array] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same", "same_lower", "causal"] = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        ceil_mode: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

argmax_pool_nd: _argmax_pool_nd

class _argmin(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        dtype: DTypeLike = ...,
        out: _Out = ...,
    ) -> Array: ...

argmin: _argmin

class _asin(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

asin: _asin

class _asinh(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

asinh: _asinh

class _assign(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

assign: _assign

class _atan(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

atan: _atan

class _atan2(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

atan2: _atan2

class _atanh(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

atanh: _atanh

class _avg_pool_nd(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        *,
        kernel_size: int | Sequence[int] | Array,
        strides: int | Sequence[int] | Array | None = ...,
        pads: int | Sequence[int] | Array | Sequence[Sequence[int] | Array] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same", "same_lower", "causal"] = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        ceil_mode: bool = ...,
        include_padding: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

avg_pool_nd: _avg_pool_nd

class _avgpool2d(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        *,
        kernel_size: int | Sequence[int] | Array,
        strides: int | Sequence[int] | Array | None = ...,
        pads: int | Sequence[int] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same"] = ...,
        include_padding: bool = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        out: _Out = ...,
    ) -> Array: ...

avgpool2d: _avgpool2d

class _avgpool3dnew(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        *,
        kernel_size: int | Sequence[int] | Array,
        strides: int | Sequence[int] | Array | None = ...,
        pads: int | Sequence[int] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same"] = ...,
        include_padding: bool = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        out: _Out = ...,
    ) -> Array: ...

avgpool3dnew: _avgpool3dnew

class _axpy(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, y: ArrayLike, alpha: ArrayLike | None = ..., *, out: _Out = ...
    ) -> Array: ...

axpy: _axpy

class _batch_to_space(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        crops: Sequence[Sequence[int] | Array] | Array,
        block_size: int,
        *,
        out: _Out = ...,
    ) -> Array: ...

batch_to_space: _batch_to_space

class _batch_to_space_nd(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        block: Sequence[int] | Array,
        crops: Sequence[Sequence[int] | Array] | Array,
        *,
        out: _Out = ...,
    ) -> Array: ...

batch_to_space_nd: _batch_to_space_nd

class _batched_gemm(Op[..., Any]):
    def __call__(
        self,
        alpha: ArrayLike,
        beta: ArrayLike,
        *matrices: ArrayLike,
        transpose_a: bool = ...,
        transpose_b: bool = ...,
        sizes: Sequence[int] | Array | None = ...,
        leading_dimensions: Sequence[int] | Array | None = ...,
        batch_size: int | None = ...,
        out: _Out = ...,
    ) -> tuple[Array, ...]: ...

batched_gemm: _batched_gemm

class _batchnorm(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        mean: ArrayLike,
        variance: ArrayLike,
        gain: ArrayLike | None = ...,
        bias: ArrayLike | None = ...,
        *,
        epsilon: float = ...,
        axis: int | Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

batchnorm: _batchnorm

class _betainc(Op[..., Any]):
    def __call__(self, a: ArrayLike, b: ArrayLike, x: ArrayLike, *, out: _Out = ...) -> Array: ...

betainc: _betainc

class _biasadd(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, bias: ArrayLike, *, channels_first: bool = ..., out: _Out = ...
    ) -> Array: ...

biasadd: _biasadd

class _bilateral_filter(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        sigma_color: float,
        sigma_space: float,
        size: int | None = ...,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

bilateral_filter: _bilateral_filter

class _bincount(Op[..., Any]):
    def __call__(
        self,
        values: ArrayLike,
        weights: ArrayLike | None = ...,
        min_length: int = ...,
        max_length: int | None = ...,
        *,
        dtype: DTypeLike | None = ...,
        out: _Out = ...,
    ) -> Array: ...

bincount: _bincount

class _bitcast(Op[..., Any]):
    def __call__(self, x: ArrayLike, dtype: DTypeLike, *, out: _Out = ...) -> Array: ...

bitcast: _bitcast

class _bits_hamming_distance(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

bits_hamming_distance: _bits_hamming_distance

class _bitwise_and(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

bitwise_and: _bitwise_and

class _bitwise_or(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

bitwise_or: _bitwise_or

class _bitwise_xor(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

bitwise_xor: _bitwise_xor

class _boolean_and(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

boolean_and: _boolean_and

class _boolean_not(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

boolean_not: _boolean_not

class _boolean_or(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

boolean_or: _boolean_or

class _boolean_xor(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

boolean_xor: _boolean_xor

class _box3x3(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        rounding: Literal["floor", "nearest"] = ...,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

box3x3: _box3x3

class _box_blur(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        size: int | Sequence[int] | Array,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

box_blur: _box_blur

class _broadcast_dynamic_shape(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

broadcast_dynamic_shape: _broadcast_dynamic_shape

class _broadcast_to(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, shape: int | Sequence[int] | Array, *, out: _Out = ...
    ) -> Array: ...

broadcast_to: _broadcast_to

class _bucketize(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, boundaries: Sequence[int | float] | Array, *, out: _Out = ...
    ) -> Array: ...

bucketize: _bucketize

class _canny(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        low: float,
        high: float,
        *,
        size: Literal[3, 5, 7] = ...,
        norm: Literal["l1", "l2"] = ...,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

canny: _canny

class _cast(Op[..., Any]):
    def __call__(self, x: ArrayLike, dtype: DTypeLike, *, out: _Out = ...) -> Array: ...

cast: _cast

class _ceil(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

ceil: _ceil

class _center_crop(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        size: int | Sequence[int] | Array,
        *,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

center_crop: _center_crop

class _check_numerics(Op[..., Any]):
    def __call__(self, x: ArrayLike, message: str = ..., *, out: _Out = ...) -> Array: ...

check_numerics: _check_numerics

class _cholesky(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

cholesky: _cholesky

class _choose(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        *,
        condition: Literal[
            "close",
            "not_close",
            "less",
            "greater",
            "less_equal",
            "greater_equal",
            "abs_less",
            "abs_greater",
            "infinite",
            "nan",
            "equal",
            "not_equal",
            "abs_greater_equal",
            "abs_less_equal",
            "finite",
            "not_finite",
        ],
        out: _Out = ...,
    ) -> opsrt.ops.indexing.selection.Chosen: ...

choose: _choose

class _clip_by_global_norm(Op[..., Any]):
    def __call__(
        self, *arrays: ArrayLike, clip_norm: float, out: _Out = ...
    ) -> tuple[Array, ...]: ...

clip_by_global_norm: _clip_by_global_norm

class _clipbyavgnorm(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        *,
        clip_norm: float,
        axis: int | Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

clipbyavgnorm: _clipbyavgnorm

class _clipbynorm(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        *,
        clip_norm: float,
        axis: int | Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

clipbynorm: _clipbynorm

class _clipbyvalue(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        low: ArrayLike | None = ...,
        high: ArrayLike | None = ...,
        *,
        out: _Out = ...,
    ) -> Array: ...

clipbyvalue: _clipbyvalue

class _col2im(Op[..., Any]):
    def __call__(
        self,
        columns: ArrayLike,
        *,
        strides: int | Sequence[int] | Array = ...,
        pads: int | Sequence[int] | Array = ...,
        output_size: int | Sequence[int] | Array,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same"] = ...,
        out: _Out = ...,
    ) -> Array: ...

col2im: _col2im

class _col2im_nd(Op[..., Any]):
    def __call__(
        self,
        columns: ArrayLike,
        *,
        output_size: int | Sequence[int] | Array,
        strides: int | Sequence[int] | Array = ...,
        pads: int | Sequence[int] | Array | Sequence[Sequence[int] | Array] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same", "same_lower", "causal"] = ...,
        out: _Out = ...,
    ) -> Array: ...

col2im_nd: _col2im_nd

class _compare_and_bitpack(Op[..., Any]):
    def __call__(self, x: ArrayLike, threshold: ArrayLike, *, out: _Out = ...) -> Array: ...

compare_and_bitpack: _compare_and_bitpack

class _compat_sparse_to_dense(Op[..., Any]):
    def __call__(
        self,
        indices: ArrayLike,
        shape: Sequence[int] | Array,
        values: ArrayLike,
        default: ArrayLike | None = ...,
        *,
        out: _Out = ...,
    ) -> Array: ...

compat_sparse_to_dense: _compat_sparse_to_dense

class _compat_string_split(Op[..., Any]):
    def __call__(
        self, strings: ArrayLike, delimiter: str | bytes, *, out: _Out = ...
    ) -> opsrt.ops.strings.splitting.Tokens: ...

compat_string_split: _compat_string_split

class _concat(Op[..., Any]):
    def __call__(self, *arrays: ArrayLike, axis: int = ..., out: _Out = ...) -> Array: ...

concat: _concat

class _confusion_matrix(Op[..., Any]):
    def __call__(
        self,
        labels: ArrayLike,
        predictions: ArrayLike,
        weights: ArrayLike | None = ...,
        *,
        num_classes: int | None = ...,
        dtype: DTypeLike = ...,
        out: _Out = ...,
    ) -> Array: ...

confusion_matrix: _confusion_matrix

class _connected_components(Op[..., Any]):
    def __call__(
        self,
        mask: ArrayLike,
        *,
        connectivity: Literal[8, 4] = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> opsrt.ops.image.segmentation.connected_components.Components: ...

connected_components: _connected_components

class _conv1d(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        weights: ArrayLike,
        bias: ArrayLike | None = ...,
        *,
        kernel_size: int = ...,
        strides: int = ...,
        pads: int = ...,
        dilations: int = ...,
        padding: Literal["valid", "same", "causal"] = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        weights_format: Literal["kio", "oik", "oki"] = ...,
        out: _Out = ...,
    ) -> Array: ...

conv1d: _conv1d

class _conv2d(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        weights: ArrayLike,
        bias: ArrayLike | None = ...,
        *,
        kernel_size: int | Sequence[int] | Array = ...,
        strides: int | Sequence[int] | Array = ...,
        pads: int | Sequence[int] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same"] = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        weights_format: Literal["kio", "oik", "oki"] = ...,
        out: _Out = ...,
    ) -> Array: ...

conv2d: _conv2d

class _conv3dnew(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        weights: ArrayLike,
        bias: ArrayLike | None = ...,
        *,
        kernel_size: int | Sequence[int] | Array = ...,
        strides: int | Sequence[int] | Array = ...,
        pads: int | Sequence[int] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same"] = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        weights_format: Literal["kio", "oik", "oki"] = ...,
        out: _Out = ...,
    ) -> Array: ...

conv3dnew: _conv3dnew

class _conv_nd(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        weights: ArrayLike,
        *,
        strides: int | Sequence[int] | Array = ...,
        pads: int | Sequence[int] | Array | Sequence[Sequence[int] | Array] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same", "same_lower", "causal"] = ...,
        groups: int = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        weights_format: Literal["kio", "oik", "oki"] = ...,
        out: _Out = ...,
    ) -> Array: ...

conv_nd: _conv_nd

class _conv_transpose_nd(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        weights: ArrayLike,
        *,
        output_size: Sequence[int] | Array | None = ...,
        strides: int | Sequence[int] | Array = ...,
        pads: int | Sequence[int] | Array | Sequence[Sequence[int] | Array] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same", "same_lower", "causal"] = ...,
        groups: int = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        weights_format: Literal["kio", "oik", "oki"] = ...,
        out: _Out = ...,
    ) -> Array: ...

conv_transpose_nd: _conv_transpose_nd

class _convert_image_dtype(Op[..., Any]):
    def __call__(
        self, image: ArrayLike, dtype: DTypeLike, *, saturate: bool = ..., out: _Out = ...
    ) -> Array: ...

convert_image_dtype: _convert_image_dtype

class _convolution(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        kernel: Sequence[Sequence[float] | Array] | Array,
        *,
        scale: int = ...,
        dtype: DTypeLike | None = ...,
        flip: bool = ...,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

convolution: _convolution

class _cos(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

cos: _cos

class _cosh(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

cosh: _cosh

class _cosine_distance_loss(Op[..., Any]):
    def __call__(
        self,
        predictions: ArrayLike,
        weights: ArrayLike,
        labels: ArrayLike,
        *,
        reduction: Literal["none", "sum", "weighted_mean", "nonzero_mean"] = ...,
        axis: int = ...,
        out: _Out = ...,
    ) -> Array: ...

cosine_distance_loss: _cosine_distance_loss

class _crelu(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

crelu: _crelu

class _crop(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        offsets: ArrayLike,
        size: int | Sequence[int] | Array,
        *,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

crop: _crop

class _crop_and_resize(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        boxes: ArrayLike,
        box_index: ArrayLike,
        size: Sequence[int] | Array,
        *,
        method: Literal["bilinear", "nearest"] = ...,
        extrapolation_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

crop_and_resize: _crop_and_resize

class _cross(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

cross: _cross

class _cube(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

cube: _cube

class _cumprod(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        exclusive: bool = ...,
        reverse: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

cumprod: _cumprod

class _cumsum(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        exclusive: bool = ...,
        reverse: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

cumsum: _cumsum

class _cyclic_rshift_bits(Op[..., Any]):
    def __call__(self, x: ArrayLike, count: ArrayLike, *, out: _Out = ...) -> Array: ...

cyclic_rshift_bits: _cyclic_rshift_bits

class _cyclic_shift_bits(Op[..., Any]):
    def __call__(self, x: ArrayLike, count: ArrayLike, *, out: _Out = ...) -> Array: ...

cyclic_shift_bits: _cyclic_shift_bits

class _deconv2d(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        weights: ArrayLike,
        bias: ArrayLike | None = ...,
        *,
        kernel_size: int | Sequence[int] | Array = ...,
        strides: int | Sequence[int] | Array = ...,
        pads: int | Sequence[int] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same"] = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        weights_format: Literal["kio", "oik", "oki"] = ...,
        out: _Out = ...,
    ) -> Array: ...

deconv2d: _deconv2d

class _deconv2d_tf(Op[..., Any]):
    def __call__(
        self,
        output_shape: Sequence[int] | Array,
        weights: ArrayLike,
        x: ArrayLike,
        *,
        kernel_size: int | Sequence[int] | Array = ...,
        strides: int | Sequence[int] | Array = ...,
        pads: int | Sequence[int] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same"] = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        weights_format: Literal["kio", "oik", "oki"] = ...,
        out: _Out = ...,
    ) -> Array: ...

deconv2d_tf: _deconv2d_tf

class _deconv3d(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        weights: ArrayLike,
        bias: ArrayLike | None = ...,
        *,
        kernel_size: int | Sequence[int] | Array = ...,
        strides: int | Sequence[int] | Array = ...,
        pads: int | Sequence[int] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same"] = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        weights_format: Literal["kio", "oik", "oki"] = ...,
        out: _Out = ...,
    ) -> Array: ...

deconv3d: _deconv3d

class _depth_to_space(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, *, block: int, layout: Literal["NHWC", "NCHW"] = ..., out: _Out = ...
    ) -> Array: ...

depth_to_space: _depth_to_space

class _depthwise_conv2d(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        weights: ArrayLike,
        bias: ArrayLike | None = ...,
        *,
        kernel_size: int | Sequence[int] | Array = ...,
        strides: int | Sequence[int] | Array = ...,
        pads: int | Sequence[int] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same"] = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        weights_format: Literal["kio", "oik", "oki"] = ...,
        out: _Out = ...,
    ) -> Array: ...

depthwise_conv2d: _depthwise_conv2d

class _derivative(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        direction: Literal["xy", "x", "y"] = ...,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Any: ...

derivative: _derivative

class _diag(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

diag: _diag

class _diag_part(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

diag_part: _diag_part

class _digamma(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

digamma: _digamma

class _dilate(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        size: int | Sequence[int] | Array = ...,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

dilate: _dilate

class _dilation2d(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        weights: ArrayLike,
        rates: int | Sequence[int] | Array = ...,
        strides: int | Sequence[int] | Array = ...,
        *,
        padding: Literal["valid", "same"] = ...,
        out: _Out = ...,
    ) -> Array: ...

dilation2d: _dilation2d

class _divide(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

divide: _divide

class _divide_no_nan(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

divide_no_nan: _divide_no_nan

class _dot_product_attention(Op[..., Any]):
    def __call__(
        self,
        queries: ArrayLike,
        keys: ArrayLike,
        values: ArrayLike,
        mask: ArrayLike | None = ...,
        *,
        scaled: bool = ...,
        with_weights: bool = ...,
        out: _Out = ...,
    ) -> Any: ...

dot_product_attention: _dot_product_attention

class _draw_bounding_boxes(Op[..., Any]):
    def __call__(
        self,
        images: ArrayLike,
        boxes: ArrayLike,
        colors: ArrayLike | None = ...,
        *,
        out: _Out = ...,
    ) -> Array: ...

draw_bounding_boxes: _draw_bounding_boxes

class _dropout(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        noise_shape: Sequence[int] | Array | None = ...,
        *,
        keep_probability: float,
        seed: int,
        out: _Out = ...,
    ) -> Array: ...

dropout: _dropout

class _dynamic_bidirectional_rnn(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        forward_input_weights: ArrayLike,
        forward_recurrent_weights: ArrayLike,
        forward_bias: ArrayLike,
        backward_input_weights: ArrayLike,
        backward_recurrent_weights: ArrayLike,
        backward_bias: ArrayLike,
        forward_initial_hidden: ArrayLike | None = ...,
        backward_initial_hidden: ArrayLike | None = ...,
        lengths: ArrayLike | None = ...,
        *,
        time_major: bool = ...,
        out: _Out = ...,
    ) -> opsrt.ops.nn.recurrent.rnn.BidirectionalSequences: ...

dynamic_bidirectional_rnn: _dynamic_bidirectional_rnn

class _dynamic_partition(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, partitions: ArrayLike, *, count: int, out: _Out = ...
    ) -> tuple[Array, ...]: ...

dynamic_partition: _dynamic_partition

class _dynamic_rnn(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        input_weights: ArrayLike,
        recurrent_weights: ArrayLike,
        bias: ArrayLike,
        initial_hidden: ArrayLike | None = ...,
        lengths: ArrayLike | None = ...,
        *,
        time_major: bool = ...,
        out: _Out = ...,
    ) -> opsrt.ops.nn.recurrent.rnn.RnnOutputs: ...

dynamic_rnn: _dynamic_rnn

class _dynamic_stitch(Op[..., Any]):
    def __call__(self, *arrays: ArrayLike, out: _Out = ...) -> Array: ...

dynamic_stitch: _dynamic_stitch

class _elu(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, alpha: float = ..., out: _Out = ...) -> Array: ...

elu: _elu

class _embedding_lookup(Op[..., Any]):
    def __call__(
        self,
        table: ArrayLike,
        indices: ArrayLike,
        *,
        partition_mode: Literal["mod", "div"] = ...,
        out: _Out = ...,
    ) -> Array: ...

embedding_lookup: _embedding_lookup

class _equalize_histogram(Op[..., Any]):
    def __call__(
        self, image: ArrayLike, *, axes: Sequence[int] | Array | None = ..., out: _Out = ...
    ) -> Array: ...

equalize_histogram: _equalize_histogram

class _equals(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

equals: _equals

class _erf(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

erf: _erf

class _erode(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        size: int | Sequence[int] | Array = ...,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

erode: _erode

class _exp(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

exp: _exp

class _expand_dims(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, axis: int | Sequence[int] | Array, *, out: _Out = ...
    ) -> Array: ...

expand_dims: _expand_dims

class _expm1(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

expm1: _expm1

class _extract_image_patches(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        sizes: Sequence[int] | Array,
        strides: Sequence[int] | Array = ...,
        rates: Sequence[int] | Array = ...,
        padding: Literal["valid", "same"] = ...,
        out: _Out = ...,
    ) -> Array: ...

extract_image_patches: _extract_image_patches

class _eye(Op[..., Any]):
    def __call__(
        self,
        row_count: int,
        column_count: int | None = ...,
        batch_shape: Sequence[int] | Array = ...,
        *,
        dtype: DTypeLike = ...,
        out: _Out = ...,
    ) -> Array: ...

eye: _eye

class _fake_quant_with_min_max_vars(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        low: ArrayLike,
        high: ArrayLike,
        *,
        num_bits: int = ...,
        narrow_range: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

fake_quant_with_min_max_vars: _fake_quant_with_min_max_vars

class _fast_corners(Op[..., Any]):
    def __call__(
        self, image: ArrayLike, *, threshold: float = ..., suppress: bool = ..., out: _Out = ...
    ) -> opsrt.ops.image.features.corners.Corners: ...

fast_corners: _fast_corners

class _fill(Op[..., Any]):
    def __call__(
        self, shape: int | Sequence[int] | Array, value: ArrayLike, *, out: _Out = ...
    ) -> Array: ...

fill: _fill

class _fill_as(Op[..., Any]):
    def __call__(self, x: ArrayLike, value: ArrayLike, *, out: _Out = ...) -> Array: ...

fill_as: _fill_as

class _flatten(Op[..., Any]):
    def __call__(
        self, *arrays: ArrayLike, order: Literal["C", "F"] = ..., out: _Out = ...
    ) -> Array: ...

flatten: _flatten

class _flatten_2d(Op[..., Any]):
    def __call__(self, x: ArrayLike, axis: int = ..., *, out: _Out = ...) -> Array: ...

flatten_2d: _flatten_2d

class _floor(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

floor: _floor

class _floordiv(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

floordiv: _floordiv

class _floormod(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

floormod: _floormod

class _fmod(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

fmod: _fmod

class _fused_batch_norm(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        gain: ArrayLike,
        bias: ArrayLike,
        mean: ArrayLike | None = ...,
        variance: ArrayLike | None = ...,
        *,
        data_format: Literal["NHWC", "NCHW"] = ...,
        training: bool | None = ...,
        epsilon: float = ...,
        out: _Out = ...,
    ) -> opsrt.ops.nn.normalization.NormalizedBatch: ...

fused_batch_norm: _fused_batch_norm

class _gather(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        indices: ArrayLike,
        axis: int | None = ...,
        *,
        check_indices: bool = ...,
        batch_dims: int = ...,
        out: _Out = ...,
    ) -> Array: ...

gather: _gather

class _gather_nd(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        indices: ArrayLike,
        *,
        check_indices: bool = ...,
        batch_dims: int = ...,
        out: _Out = ...,
    ) -> Array: ...

gather_nd: _gather_nd

class _gaussian3x3(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        rounding: Literal["floor", "nearest"] = ...,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

gaussian3x3: _gaussian3x3

class _gaussian5x5(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        rounding: Literal["floor", "nearest"] = ...,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

gaussian5x5: _gaussian5x5

class _gaussian_blur(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        sigma: ArrayLike,
        *,
        size: int | Sequence[int] | Array | None = ...,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

gaussian_blur: _gaussian_blur

class _gaussian_pyramid(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        levels: int,
        *,
        scale: Literal["half", "orb"] = ...,
        keep: Literal["last", "first"] = ...,
        rounding: Literal["floor", "nearest"] = ...,
        border: Literal["replicate", "reflect", "constant"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> tuple[Array, ...]: ...

gaussian_pyramid: _gaussian_pyramid

class _gelu(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, approximate: bool = ..., out: _Out = ...) -> Array: ...

gelu: _gelu

class _greater(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

greater: _greater

class _greater_equal(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

greater_equal: _greater_equal

class _grid_sample(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        grid: ArrayLike,
        *,
        method: Literal["linear", "nearest", "cubic"] = ...,
        border: Literal["constant", "replicate", "reflect"] = ...,
        align_corners: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

grid_sample: _grid_sample

class _gru(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        initial_hidden: ArrayLike,
        input_weights: ArrayLike,
        recurrent_weights: ArrayLike,
        bias: ArrayLike,
        *,
        out: _Out = ...,
    ) -> Array: ...

gru: _gru

class _gruCell(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        hidden: ArrayLike,
        gate_weights: ArrayLike,
        candidate_weights: ArrayLike,
        gate_bias: ArrayLike,
        candidate_bias: ArrayLike,
        *,
        out: _Out = ...,
    ) -> opsrt.ops.nn.recurrent.cells.GruGates: ...

gruCell: _gruCell

class _hardsigmoid(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, *, alpha: float = ..., beta: float = ..., out: _Out = ...
    ) -> Array: ...

hardsigmoid: _hardsigmoid

class _hardtanh(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

hardtanh: _hardtanh

class _harris_corners(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        threshold: float = ...,
        min_distance: float = ...,
        sensitivity: float = ...,
        size: Literal[3, 5, 7] = ...,
        block_size: Literal[3, 5, 7] = ...,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        out: _Out = ...,
    ) -> opsrt.ops.image.features.corners.Corners: ...

harris_corners: _harris_corners

class _hinge_loss(Op[..., Any]):
    def __call__(
        self,
        predictions: ArrayLike,
        weights: ArrayLike,
        labels: ArrayLike,
        *,
        reduction: Literal["none", "sum", "weighted_mean", "nonzero_mean"] = ...,
        out: _Out = ...,
    ) -> Array: ...

hinge_loss: _hinge_loss

class _histogram(Op[..., Any]):
    def __call__(self, x: ArrayLike, nbins: int, *, out: _Out = ...) -> Array: ...

histogram: _histogram

class _histogram_fixed_width(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        value_range: Sequence[float] | Array,
        nbins: int = ...,
        *,
        out: _Out = ...,
    ) -> Array: ...

histogram_fixed_width: _histogram_fixed_width

class _hog_descriptor(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        bins: int = ...,
        cell_size: int = ...,
        block_size: int = ...,
        norm: Literal["l2_hys", "l2", "l1", "l1_sqrt"] = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

hog_descriptor: _hog_descriptor

class _hog_detect(Op[..., Any]):
    def __call__(
        self,
        descriptor: ArrayLike,
        weights: ArrayLike,
        *,
        bias: float = ...,
        threshold: float = ...,
        stride: int = ...,
        cell_size: int = ...,
        out: _Out = ...,
    ) -> opsrt.ops.image.features.hog.Detections: ...

hog_detect: _hog_detect

class _hsv_to_rgb(Op[..., Any]):
    def __call__(self, image: ArrayLike, *, axis: int = ..., out: _Out = ...) -> Array: ...

hsv_to_rgb: _hsv_to_rgb

class _huber_loss(Op[..., Any]):
    def __call__(
        self,
        predictions: ArrayLike,
        weights: ArrayLike,
        labels: ArrayLike,
        *,
        reduction: Literal["none", "sum", "weighted_mean", "nonzero_mean"] = ...,
        delta: float = ...,
        out: _Out = ...,
    ) -> Array: ...

huber_loss: _huber_loss

class _identity(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

identity: _identity

class _identity_n(Op[..., Any]):
    def __call__(self, *arrays: ArrayLike, out: _Out = ...) -> tuple[Array, ...]: ...

identity_n: _identity_n

class _igamma(Op[..., Any]):
    def __call__(self, a: ArrayLike, x: ArrayLike, *, out: _Out = ...) -> Array: ...

igamma: _igamma

class _igammac(Op[..., Any]):
    def __call__(self, a: ArrayLike, x: ArrayLike, *, out: _Out = ...) -> Array: ...

igammac: _igammac

class _im2col(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        *,
        kernel_size: int | Sequence[int] | Array,
        strides: int | Sequence[int] | Array = ...,
        pads: int | Sequence[int] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same"] = ...,
        fill_value: int | float = ...,
        out: _Out = ...,
    ) -> Array: ...

im2col: _im2col

class _image_histogram(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        bins: int = ...,
        offset: float | None = ...,
        range: float | None = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

image_histogram: _image_histogram

class _image_resize(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        size: Sequence[int] | Array,
        *,
        method: Literal[
            "bilinear",
            "nearest",
            "bicubic",
            "area",
            "gaussian",
            "lanczos3",
            "lanczos5",
            "mitchellcubic",
        ] = ...,
        antialias: bool = ...,
        preserve_aspect_ratio: bool = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

image_resize: _image_resize

class _in_top_k(Op[..., Any]):
    def __call__(
        self, predictions: ArrayLike, targets: ArrayLike, *, k: int, out: _Out = ...
    ) -> Array: ...

in_top_k: _in_top_k

class _integral_image(Op[..., Any]):
    def __call__(
        self, image: ArrayLike, *, axes: Sequence[int] | Array | None = ..., out: _Out = ...
    ) -> Array: ...

integral_image: _integral_image

class _invert_permutation(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

invert_permutation: _invert_permutation

class _is_non_decreasing(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

is_non_decreasing: _is_non_decreasing

class _is_numeric_tensor(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

is_numeric_tensor: _is_numeric_tensor

class _is_strictly_increasing(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

is_strictly_increasing: _is_strictly_increasing

class _isfinite(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

isfinite: _isfinite

class _isinf(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

isinf: _isinf

class _ismax(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, axis: int | Sequence[int] | Array | None = ..., *, out: _Out = ...
    ) -> Array: ...

ismax: _ismax

class _isnan(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

isnan: _isnan

class _iyuv_to_rgb(Op[..., Any]):
    def __call__(
        self,
        frame: ArrayLike,
        u: ArrayLike | None = ...,
        v: ArrayLike | None = ...,
        *,
        standard: Literal["bt601", "bt709"],
        range: Literal["full", "limited"],
        channels: Literal[3, 4] = ...,
        out: _Out = ...,
    ) -> Array: ...

iyuv_to_rgb: _iyuv_to_rgb

class _l2_loss(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

l2_loss: _l2_loss

class _laplacian_pyramid(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        levels: int,
        *,
        keep: Literal["last", "first"] = ...,
        border: Literal["replicate", "reflect"] = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> tuple[Array, ...]: ...

laplacian_pyramid: _laplacian_pyramid

class _laplacian_reconstruct(Op[..., Any]):
    def __call__(
        self,
        *pyramid: ArrayLike,
        border: Literal["replicate", "reflect"] = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

laplacian_reconstruct: _laplacian_reconstruct

class _layer_norm(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        gain: ArrayLike,
        bias: ArrayLike | None = ...,
        *,
        axis: int | Sequence[int] | Array | None = ...,
        channels_first: bool | None = ...,
        epsilon: float = ...,
        out: _Out = ...,
    ) -> Array: ...

layer_norm: _layer_norm

class _less(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

less: _less

class _less_equal(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

less_equal: _less_equal

class _lgamma(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

lgamma: _lgamma

class _lin_space(Op[..., Any]):
    def __call__(
        self,
        start: ArrayLike,
        stop: ArrayLike,
        num: int,
        *,
        dtype: DTypeLike | None = ...,
        out: _Out = ...,
    ) -> Array: ...

lin_space: _lin_space

class _listdiff(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...
    ) -> opsrt.ops.indexing.selection.ListDifference: ...

listdiff: _listdiff

class _log(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

log: _log

class _log1p(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

log1p: _log1p

class _log_loss(Op[..., Any]):
    def __call__(
        self,
        predictions: ArrayLike,
        weights: ArrayLike,
        labels: ArrayLike,
        *,
        reduction: Literal["none", "sum", "weighted_mean", "nonzero_mean"] = ...,
        epsilon: float = ...,
        out: _Out = ...,
    ) -> Array: ...

log_loss: _log_loss

class _log_matrix_determinant(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

log_matrix_determinant: _log_matrix_determinant

class _log_poisson_loss(Op[..., Any]):
    def __call__(
        self,
        predictions: ArrayLike,
        weights: ArrayLike,
        labels: ArrayLike,
        *,
        reduction: Literal["none", "sum", "weighted_mean", "nonzero_mean"] = ...,
        full: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

log_poisson_loss: _log_poisson_loss

class _log_softmax(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, axis: int = ..., out: _Out = ...) -> Array: ...

log_softmax: _log_softmax

class _logdet(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

logdet: _logdet

class _lp_pool_nd(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        *,
        kernel_size: int | Sequence[int] | Array,
        strides: int | Sequence[int] | Array | None = ...,
        pads: int | Sequence[int] | Array | Sequence[Sequence[int] | Array] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same", "same_lower", "causal"] = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        ceil_mode: bool = ...,
        p: int = ...,
        out: _Out = ...,
    ) -> Array: ...

lp_pool_nd: _lp_pool_nd

class _lrelu(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, alpha: float = ..., out: _Out = ...) -> Array: ...

lrelu: _lrelu

class _lrn(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        *,
        radius: int | Sequence[int] | Array = ...,
        bias: float = ...,
        alpha: float = ...,
        beta: float = ...,
        axis: int = ...,
        out: _Out = ...,
    ) -> Array: ...

lrn: _lrn

class _lstm(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        hidden: ArrayLike,
        cell: ArrayLike,
        input_weights: ArrayLike,
        recurrent_weights: ArrayLike,
        peephole_weights: ArrayLike | None = ...,
        projection_weights: ArrayLike | None = ...,
        bias: ArrayLike | None = ...,
        *,
        peephole: bool = ...,
        projection: bool = ...,
        cell_clip: float = ...,
        projection_clip: float = ...,
        forget_bias: float = ...,
        out: _Out = ...,
    ) -> opsrt.ops.nn.recurrent.lstm.LstmState: ...

lstm: _lstm

class _lstmBlock(Op[..., Any]):
    def __call__(
        self,
        max_length: int,
        x: ArrayLike,
        cell: ArrayLike,
        hidden: ArrayLike,
        weights: ArrayLike,
        input_peephole: ArrayLike,
        forget_peephole: ArrayLike,
        output_peephole: ArrayLike,
        bias: ArrayLike,
        *,
        peephole: bool = ...,
        layout: Literal["TNC", "NCT", "NTC"] = ...,
        forget_bias: float = ...,
        cell_clip: float = ...,
        out: _Out = ...,
    ) -> opsrt.ops.nn.recurrent.cells.LstmGates: ...

lstmBlock: _lstmBlock

class _lstmBlockCell(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        cell: ArrayLike,
        hidden: ArrayLike,
        weights: ArrayLike,
        input_peephole: ArrayLike,
        forget_peephole: ArrayLike,
        output_peephole: ArrayLike,
        bias: ArrayLike,
        *,
        peephole: bool = ...,
        forget_bias: float = ...,
        cell_clip: float = ...,
        out: _Out = ...,
    ) -> opsrt.ops.nn.recurrent.cells.LstmGates: ...

lstmBlockCell: _lstmBlockCell

class _lstmCell(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        hidden: ArrayLike,
        cell: ArrayLike,
        input_weights: ArrayLike,
        recurrent_weights: ArrayLike,
        peephole_weights: ArrayLike | None = ...,
        projection_weights: ArrayLike | None = ...,
        bias: ArrayLike | None = ...,
        *,
        peephole: bool = ...,
        projection: bool = ...,
        cell_clip: float = ...,
        projection_clip: float = ...,
        forget_bias: float = ...,
        out: _Out = ...,
    ) -> opsrt.ops.nn.recurrent.lstm.LstmState: ...

lstmCell: _lstmCell

class _lstmLayer(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        input_weights: ArrayLike,
        recurrent_weights: ArrayLike,
        bias: ArrayLike | None = ...,
        lengths: ArrayLike | None = ...,
        initial_hidden: ArrayLike | None = ...,
        initial_cell: ArrayLike | None = ...,
        peephole_weights: ArrayLike | None = ...,
        *,
        layout: Literal["TNC", "NTC", "NCT"] = ...,
        direction: Literal["forward", "backward", "sum", "concat", "stack"] = ...,
        gate_activation: Literal[
            "tanh",
            "relu",
            "sigmoid",
            "affine",
            "leaky_relu",
            "thresholded_relu",
            "scaled_tanh",
            "hard_sigmoid",
            "elu",
            "softsign",
            "softplus",
        ] = ...,
        candidate_activation: Literal[
            "tanh",
            "relu",
            "sigmoid",
            "affine",
            "leaky_relu",
            "thresholded_relu",
            "scaled_tanh",
            "hard_sigmoid",
            "elu",
            "softsign",
            "softplus",
        ] = ...,
        cell_activation: Literal[
            "tanh",
            "relu",
            "sigmoid",
            "affine",
            "leaky_relu",
            "thresholded_relu",
            "scaled_tanh",
            "hard_sigmoid",
            "elu",
            "softsign",
            "softplus",
        ] = ...,
        cell_clip: float = ...,
        activation_parameters: Sequence[float] | Array = ...,
        return_sequence: bool = ...,
        return_hidden: bool = ...,
        return_cell: bool = ...,
        out: _Out = ...,
    ) -> Any: ...

lstmLayer: _lstmLayer

class _lstmLayerCell(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        input_weights: ArrayLike,
        recurrent_weights: ArrayLike,
        bias: ArrayLike | None = ...,
        hidden: ArrayLike | None = ...,
        cell: ArrayLike | None = ...,
        peephole_weights: ArrayLike | None = ...,
        *,
        gate_activation: Literal[
            "tanh",
            "relu",
            "sigmoid",
            "affine",
            "leaky_relu",
            "thresholded_relu",
            "scaled_tanh",
            "hard_sigmoid",
            "elu",
            "softsign",
            "softplus",
        ] = ...,
        candidate_activation: Literal[
            "tanh",
            "relu",
            "sigmoid",
            "affine",
            "leaky_relu",
            "thresholded_relu",
            "scaled_tanh",
            "hard_sigmoid",
            "elu",
            "softsign",
            "softplus",
        ] = ...,
        cell_activation: Literal[
            "tanh",
            "relu",
            "sigmoid",
            "affine",
            "leaky_relu",
            "thresholded_relu",
            "scaled_tanh",
            "hard_sigmoid",
            "elu",
            "softsign",
            "softplus",
        ] = ...,
        cell_clip: float = ...,
        activation_parameters: Sequence[float] | Array = ...,
        out: _Out = ...,
    ) -> opsrt.ops.nn.recurrent.lstm.LstmState: ...

lstmLayerCell: _lstmLayerCell

class _lstsq(Op[..., Any]):
    def __call__(
        self,
        a: ArrayLike,
        b: ArrayLike,
        *,
        l2_regularizer: float = ...,
        fast: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

lstsq: _lstsq

class _lu(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, *, index_dtype: DTypeLike = ..., out: _Out = ...
    ) -> opsrt.ops.linalg.decompositions.LU: ...

lu: _lu

class _magnitude(Op[..., Any]):
    def __call__(
        self, gx: ArrayLike, gy: ArrayLike, *, norm: Literal["l1", "l2"] = ..., out: _Out = ...
    ) -> Array: ...

magnitude: _magnitude

class _matmul(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        *,
        transpose_x: bool = ...,
        transpose_y: bool = ...,
        transpose_z: bool = ...,
        alpha: float = ...,
        beta: float = ...,
        out: _Out = ...,
    ) -> Array: ...

matmul: _matmul

class _matrix_band_part(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, num_lower: int, num_upper: int, *, out: _Out = ...
    ) -> Array: ...

matrix_band_part: _matrix_band_part

class _matrix_determinant(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

matrix_determinant: _matrix_determinant

class _matrix_diag(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

matrix_diag: _matrix_diag

class _matrix_diag_part(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

matrix_diag_part: _matrix_diag_part

class _matrix_inverse(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

matrix_inverse: _matrix_inverse

class _matrix_set_diag(Op[..., Any]):
    def __call__(self, x: ArrayLike, diagonal: ArrayLike, *, out: _Out = ...) -> Array: ...

matrix_set_diag: _matrix_set_diag

class _max_pool_nd(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        *,
        kernel_size: int | Sequence[int] | Array,
        strides: int | Sequence[int] | Array | None = ...,
        pads: int | Sequence[int] | Array | Sequence[Sequence[int] | Array] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same", "same_lower", "causal"] = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        ceil_mode: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

max_pool_nd: _max_pool_nd

class _max_pool_with_argmax(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        *,
        kernel_size: int | Sequence[int] | Array,
        strides: int | Sequence[int] | Array | None = ...,
        pads: int | Sequence[int] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same"] = ...,
        unused: int = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        dtype: DTypeLike = ...,
        out: _Out = ...,
    ) -> opsrt.ops.nn.pooling_layers.PooledMaxima: ...

max_pool_with_argmax: _max_pool_with_argmax

class _maximum(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

maximum: _maximum

class _maxpool2d(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        *,
        kernel_size: int | Sequence[int] | Array,
        strides: int | Sequence[int] | Array | None = ...,
        pads: int | Sequence[int] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same"] = ...,
        unused: int = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        out: _Out = ...,
    ) -> Array: ...

maxpool2d: _maxpool2d

class _maxpool3dnew(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        *,
        kernel_size: int | Sequence[int] | Array,
        strides: int | Sequence[int] | Array | None = ...,
        pads: int | Sequence[int] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same"] = ...,
        unused: int = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        out: _Out = ...,
    ) -> Array: ...

maxpool3dnew: _maxpool3dnew

class _mean_pairwssqerr_loss(Op[..., Any]):
    def __call__(
        self,
        predictions: ArrayLike,
        weights: ArrayLike,
        labels: ArrayLike,
        *,
        reduction: Literal["none", "sum", "weighted_mean", "nonzero_mean"] = ...,
        out: _Out = ...,
    ) -> Array: ...

mean_pairwssqerr_loss: _mean_pairwssqerr_loss

class _mean_sqerr_loss(Op[..., Any]):
    def __call__(
        self,
        predictions: ArrayLike,
        weights: ArrayLike,
        labels: ArrayLike,
        *,
        reduction: Literal["none", "sum", "weighted_mean", "nonzero_mean"] = ...,
        out: _Out = ...,
    ) -> Array: ...

mean_sqerr_loss: _mean_sqerr_loss

class _mean_stddev(Op[..., Any]):
    def __call__(
        self, image: ArrayLike, *, axes: Sequence[int] | Array | None = ..., out: _Out = ...
    ) -> opsrt.ops.image.statistics.mean_stddev.MeanStddev: ...

mean_stddev: _mean_stddev

class _median3x3(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

median3x3: _median3x3

class _median_blur(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        size: int | Sequence[int] | Array,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

median_blur: _median_blur

class _mergeadd(Op[..., Any]):
    def __call__(self, *arrays: ArrayLike, out: _Out = ...) -> Array: ...

mergeadd: _mergeadd

class _mergeavg(Op[..., Any]):
    def __call__(self, *arrays: ArrayLike, out: _Out = ...) -> Array: ...

mergeavg: _mergeavg

class _mergemax(Op[..., Any]):
    def __call__(self, *arrays: ArrayLike, out: _Out = ...) -> Array: ...

mergemax: _mergemax

class _mergemaxindex(Op[..., Any]):
    def __call__(self, *arrays: ArrayLike, dtype: DTypeLike = ..., out: _Out = ...) -> Array: ...

mergemaxindex: _mergemaxindex

class _meshgrid(Op[..., Any]):
    def __call__(
        self, *vectors: ArrayLike, indexing: Literal["ij", "xy"] = ..., out: _Out = ...
    ) -> tuple[Array, ...]: ...

meshgrid: _meshgrid

class _min_max_location(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        capacity: int | None = ...,
        first: bool = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Any: ...

min_max_location: _min_max_location

class _minimum(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

minimum: _minimum

class _mirror_pad(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        paddings: Sequence[Sequence[int] | Array] | Array | Sequence[int] | Array,
        *,
        mode: Literal["reflect", "symmetric"] = ...,
        out: _Out = ...,
    ) -> Array: ...

mirror_pad: _mirror_pad

class _mish(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

mish: _mish

class _moments(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        out: _Out = ...,
    ) -> opsrt.ops.reduction.moments.Moments: ...

moments: _moments

class _multi_head_dot_product_attention(Op[..., Any]):
    def __call__(
        self,
        queries: ArrayLike,
        keys: ArrayLike,
        values: ArrayLike,
        query_weights: ArrayLike,
        key_weights: ArrayLike,
        value_weights: ArrayLike,
        output_weights: ArrayLike,
        mask: ArrayLike | None = ...,
        *,
        scaled: bool = ...,
        with_weights: bool = ...,
        out: _Out = ...,
    ) -> Any: ...

multi_head_dot_product_attention: _multi_head_dot_product_attention

class _multiply(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

multiply: _multiply

class _nadam_updater(Op[..., Any]):
    def __call__(
        self,
        gradient: ArrayLike,
        second_moment: ArrayLike,
        first_moment: ArrayLike,
        learning_rate: float = ...,
        beta1: float = ...,
        beta2: float = ...,
        epsilon: float = ...,
        *,
        iteration: int = ...,
        out: _Out = ...,
    ) -> opsrt.ops.nn.updaters.AdamStep: ...

nadam_updater: _nadam_updater

class _neg(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

neg: _neg

class _nesterovs_updater(Op[..., Any]):
    def __call__(
        self,
        gradient: ArrayLike,
        velocity: ArrayLike,
        learning_rate: float = ...,
        momentum: float = ...,
        *,
        out: _Out = ...,
    ) -> opsrt.ops.nn.updaters.MomentumStep: ...

nesterovs_updater: _nesterovs_updater

class _non_linear_filter(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        function: Literal["median", "min", "max"] = ...,
        mask: Literal["box", "cross", "disk"]
        | Sequence[Sequence[float | bool] | Array]
        | Array = ...,
        size: Literal[3, 5, 7, 9] = ...,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

non_linear_filter: _non_linear_filter

class _non_max_suppression(Op[..., Any]):
    def __call__(
        self,
        boxes: ArrayLike,
        scores: ArrayLike,
        max_output_size: int,
        iou_threshold: float = ...,
        score_threshold: float = ...,
        *,
        out: _Out = ...,
    ) -> Array: ...

non_max_suppression: _non_max_suppression

class _non_max_suppression_by_class(Op[..., Any]):
    def __call__(
        self,
        boxes: ArrayLike,
        scores: ArrayLike,
        classes: ArrayLike,
        max_output_size: int,
        iou_threshold: float = ...,
        score_threshold: float = ...,
        *,
        out: _Out = ...,
    ) -> Array: ...

non_max_suppression_by_class: _non_max_suppression_by_class

class _non_max_suppression_overlaps(Op[..., Any]):
    def __call__(
        self,
        overlaps: ArrayLike,
        scores: ArrayLike,
        max_output_size: int,
        overlap_threshold: float = ...,
        score_threshold: float = ...,
        *,
        out: _Out = ...,
    ) -> Array: ...

non_max_suppression_overlaps: _non_max_suppression_overlaps

class _non_max_suppression_v3(Op[..., Any]):
    def __call__(
        self,
        boxes: ArrayLike,
        scores: ArrayLike,
        max_output_size: int,
        iou_threshold: float = ...,
        score_threshold: float = ...,
        *,
        out: _Out = ...,
    ) -> Array: ...

non_max_suppression_v3: _non_max_suppression_v3

class _non_maxima_suppression3x3(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

non_maxima_suppression3x3: _non_maxima_suppression3x3

class _norm(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        kind: Literal["l1", "l2", "max"] = ...,
        keepdims: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

norm: _norm

class _normalize_moments(Op[..., Any]):
    def __call__(
        self,
        counts: ArrayLike,
        sums: ArrayLike,
        square_sums: ArrayLike,
        *,
        shift: float = ...,
        out: _Out = ...,
    ) -> opsrt.ops.reduction.moments.Moments: ...

normalize_moments: _normalize_moments

class _not_equals(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

not_equals: _not_equals

class _nth_element(Op[..., Any]):
    def __call__(self, x: ArrayLike, n: int, *, reverse: bool = ..., out: _Out = ...) -> Array: ...

nth_element: _nth_element

class _nv12_to_rgb(Op[..., Any]):
    def __call__(
        self,
        frame: ArrayLike,
        chroma: ArrayLike | None = ...,
        *,
        standard: Literal["bt601", "bt709"],
        range: Literal["full", "limited"],
        channels: Literal[3, 4] = ...,
        out: _Out = ...,
    ) -> Array: ...

nv12_to_rgb: _nv12_to_rgb

class _nv21_to_rgb(Op[..., Any]):
    def __call__(
        self,
        frame: ArrayLike,
        chroma: ArrayLike | None = ...,
        *,
        standard: Literal["bt601", "bt709"],
        range: Literal["full", "limited"],
        channels: Literal[3, 4] = ...,
        out: _Out = ...,
    ) -> Array: ...

nv21_to_rgb: _nv21_to_rgb

class _onehot(Op[..., Any]):
    def __call__(
        self,
        indices: ArrayLike,
        depth: int | float,
        on: bool | int | float = ...,
        off: bool | int | float = ...,
        *,
        axis: int = ...,
        dtype: DTypeLike = ...,
        out: _Out = ...,
    ) -> Array: ...

onehot: _onehot

class _ones_as(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, *, dtype: DTypeLike | None = ..., out: _Out = ...
    ) -> Array: ...

ones_as: _ones_as

class _optical_flow_lucas_kanade(Op[..., Any]):
    def __call__(
        self,
        previous: ArrayLike,
        following: ArrayLike,
        points: ArrayLike,
        *,
        size: int = ...,
        levels: int = ...,
        max_iterations: int = ...,
        epsilon: float = ...,
        min_eigenvalue: float = ...,
        out: _Out = ...,
    ) -> opsrt.ops.image.features.optical_flow.TrackedPoints: ...

optical_flow_lucas_kanade: _optical_flow_lucas_kanade

class _otsu_threshold(Op[..., Any]):
    def __call__(
        self, image: ArrayLike, *, axes: Sequence[int] | Array | None = ..., out: _Out = ...
    ) -> Array: ...

otsu_threshold: _otsu_threshold

class _pad(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        paddings: Sequence[Sequence[int] | Array] | Array,
        value: ArrayLike | None = ...,
        *,
        mode: Literal["constant", "reflect", "symmetric", "edge", "wrap"] = ...,
        out: _Out = ...,
    ) -> Array: ...

pad: _pad

class _percentile(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        q: float,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        interpolation: Literal["lower", "higher", "nearest"] = ...,
        keepdims: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

percentile: _percentile

class _phase(Op[..., Any]):
    def __call__(
        self, gx: ArrayLike, gy: ArrayLike, *, signed: bool = ..., out: _Out = ...
    ) -> Array: ...

phase: _phase

class _pil_resize(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        size: int | Sequence[int] | Array,
        *,
        method: Literal["nearest", "box", "bilinear", "hamming", "bicubic", "lanczos"] = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

pil_resize: _pil_resize

class _pnormpool2d(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        *,
        kernel_size: int | Sequence[int] | Array,
        strides: int | Sequence[int] | Array | None = ...,
        pads: int | Sequence[int] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same"] = ...,
        p: int = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        out: _Out = ...,
    ) -> Array: ...

pnormpool2d: _pnormpool2d

class _pointwise_conv2d(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        weights: ArrayLike,
        bias: ArrayLike | None = ...,
        *,
        data_format: Literal["channels_first", "channels_last"] = ...,
        weights_format: Literal["kio", "oik", "oki"] = ...,
        out: _Out = ...,
    ) -> Array: ...

pointwise_conv2d: _pointwise_conv2d

class _polygamma(Op[..., Any]):
    def __call__(self, n: ArrayLike, x: ArrayLike, *, out: _Out = ...) -> Array: ...

polygamma: _polygamma

class _pow(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

pow: _pow

class _prelu(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        alpha: ArrayLike,
        *,
        shared_axes: int | Sequence[int] | Array = ...,
        out: _Out = ...,
    ) -> Array: ...

prelu: _prelu

class _pyramid_down(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        keep: Literal["last", "first"] = ...,
        rounding: Literal["floor", "nearest"] = ...,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

pyramid_down: _pyramid_down

class _qr(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, *, full_matrices: bool = ..., out: _Out = ...
    ) -> opsrt.ops.linalg.decompositions.QR: ...

qr: _qr

class _ragged_to_dense(Op[..., Any]):
    def __call__(
        self,
        values: ArrayLike,
        row_splits: ArrayLike,
        default_value: ArrayLike | None = ...,
        *,
        width: int | None = ...,
        out: _Out = ...,
    ) -> opsrt.ops.strings.ragged.Padded: ...

ragged_to_dense: _ragged_to_dense

class _random_bernoulli(Op[..., Any]):
    def __call__(
        self,
        shape: int | Sequence[int] | Array,
        *,
        probability: float = ...,
        dtype: DTypeLike = ...,
        seed: int,
        out: _Out = ...,
    ) -> Array: ...

random_bernoulli: _random_bernoulli

class _random_crop(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, shape: Sequence[int] | Array, *, seed: int, out: _Out = ...
    ) -> Array: ...

random_crop: _random_crop

class _random_exponential(Op[..., Any]):
    def __call__(
        self,
        shape: int | Sequence[int] | Array,
        *,
        rate: float = ...,
        dtype: DTypeLike = ...,
        seed: int,
        out: _Out = ...,
    ) -> Array: ...

random_exponential: _random_exponential

class _random_gamma(Op[..., Any]):
    def __call__(
        self,
        shape: int | Sequence[int] | Array,
        alpha: ArrayLike,
        beta: ArrayLike | None = ...,
        *,
        dtype: DTypeLike | None = ...,
        seed: int,
        out: _Out = ...,
    ) -> Array: ...

random_gamma: _random_gamma

class _random_multinomial(Op[..., Any]):
    def __call__(
        self,
        logits: ArrayLike,
        num_samples: int,
        *,
        axis: int = ...,
        dtype: DTypeLike = ...,
        seed: int,
        out: _Out = ...,
    ) -> Array: ...

random_multinomial: _random_multinomial

class _random_normal(Op[..., Any]):
    def __call__(
        self,
        shape: int | Sequence[int] | Array,
        *,
        mean: float = ...,
        stddev: float = ...,
        dtype: DTypeLike = ...,
        seed: int,
        out: _Out = ...,
    ) -> Array: ...

random_normal: _random_normal

class _random_poisson(Op[..., Any]):
    def __call__(
        self,
        shape: int | Sequence[int] | Array,
        rate: ArrayLike,
        *,
        dtype: DTypeLike | None = ...,
        seed: int,
        out: _Out = ...,
    ) -> Array: ...

random_poisson: _random_poisson

class _random_shuffle(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, seed: int, out: _Out = ...) -> Array: ...

random_shuffle: _random_shuffle

class _randomuniform(Op[..., Any]):
    def __call__(
        self,
        shape: int | Sequence[int] | Array,
        low: int | float = ...,
        high: int | float = ...,
        *,
        dtype: DTypeLike = ...,
        seed: int,
        out: _Out = ...,
    ) -> Array: ...

randomuniform: _randomuniform

class _range(Op[..., Any]):
    def __call__(
        self,
        start: ArrayLike,
        limit: ArrayLike | None = ...,
        delta: ArrayLike | None = ...,
        *,
        dtype: DTypeLike | None = ...,
        out: _Out = ...,
    ) -> Array: ...

range: _range

class _rank(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

rank: _rank

class _rationaltanh(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

rationaltanh: _rationaltanh

class _reciprocal(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

reciprocal: _reciprocal

class _rectifiedtanh(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

rectifiedtanh: _rectifiedtanh

class _reduce_dot(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

reduce_dot: _reduce_dot

class _reduce_logsumexp(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

reduce_logsumexp: _reduce_logsumexp

class _reduce_max(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

reduce_max: _reduce_max

class _reduce_mean(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

reduce_mean: _reduce_mean

class _reduce_min(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

reduce_min: _reduce_min

class _reduce_norm1(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

reduce_norm1: _reduce_norm1

class _reduce_norm2(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

reduce_norm2: _reduce_norm2

class _reduce_norm_max(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

reduce_norm_max: _reduce_norm_max

class _reduce_prod(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

reduce_prod: _reduce_prod

class _reduce_sqnorm(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

reduce_sqnorm: _reduce_sqnorm

class _reduce_stdev(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        bias_corrected: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

reduce_stdev: _reduce_stdev

class _reduce_sum(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

reduce_sum: _reduce_sum

class _reduce_variance(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        keepdims: bool = ...,
        bias_corrected: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

reduce_variance: _reduce_variance

class _regex_full_match(Op[..., Any]):
    def __call__(self, strings: ArrayLike, pattern: str | bytes, *, out: _Out = ...) -> Array: ...

regex_full_match: _regex_full_match

class _regex_replace(Op[..., Any]):
    def __call__(
        self,
        strings: ArrayLike,
        pattern: str | bytes,
        rewrite: str | bytes,
        *,
        replace_global: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

regex_replace: _regex_replace

class _relu(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, cutoff: float = ..., out: _Out = ...) -> Array: ...

relu: _relu

class _relu6(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, cutoff: float = ..., out: _Out = ...) -> Array: ...

relu6: _relu6

class _relu_layer(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        weights: ArrayLike,
        bias: ArrayLike,
        *,
        cutoff: float = ...,
        out: _Out = ...,
    ) -> Array: ...

relu_layer: _relu_layer

class _remap(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        map_x: ArrayLike,
        map_y: ArrayLike,
        *,
        interpolation: Literal["bilinear", "nearest"] = ...,
        rounding: Literal["floor", "nearest"] | None = ...,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

remap: _remap

class _repeat(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        repeats: int | Sequence[int] | Array,
        axis: int = ...,
        *,
        out: _Out = ...,
    ) -> Array: ...

repeat: _repeat

class _reshape(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, shape: int | Sequence[int] | Array, *, out: _Out = ...
    ) -> Array: ...

reshape: _reshape

class _reshapeas(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

reshapeas: _reshapeas

class _resize_area(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        size: Sequence[int] | Array,
        *,
        align_corners: bool = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

resize_area: _resize_area

class _resize_bicubic(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        size: Sequence[int] | Array,
        *,
        align_corners: bool = ...,
        half_pixel_centers: bool = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

resize_bicubic: _resize_bicubic

class _resize_bilinear(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        size: Sequence[int] | Array,
        *,
        align_corners: bool = ...,
        half_pixel_centers: bool = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

resize_bilinear: _resize_bilinear

class _resize_images(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        size: Sequence[int] | Array,
        *,
        method: Literal["bilinear", "nearest", "bicubic", "area"] = ...,
        align_corners: bool = ...,
        preserve_aspect_ratio: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

resize_images: _resize_images

class _resize_nearest_neighbor(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        size: Sequence[int] | Array,
        *,
        align_corners: bool = ...,
        half_pixel_centers: bool = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

resize_nearest_neighbor: _resize_nearest_neighbor

class _reverse(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, axis: int | Sequence[int] | Array | None = ..., *, out: _Out = ...
    ) -> Array: ...

reverse: _reverse

class _reverse_sequence(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        lengths: ArrayLike,
        *,
        seq_axis: int,
        batch_axis: int = ...,
        out: _Out = ...,
    ) -> Array: ...

reverse_sequence: _reverse_sequence

class _reversedivide(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

reversedivide: _reversedivide

class _reversemod(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

reversemod: _reversemod

class _reversesubtract(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

reversesubtract: _reversesubtract

class _rgb_to_grs(Op[..., Any]):
    def __call__(self, image: ArrayLike, *, axis: int = ..., out: _Out = ...) -> Array: ...

rgb_to_grs: _rgb_to_grs

class _rgb_to_hsv(Op[..., Any]):
    def __call__(self, image: ArrayLike, *, axis: int = ..., out: _Out = ...) -> Array: ...

rgb_to_hsv: _rgb_to_hsv

class _rgb_to_iyuv(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        standard: Literal["bt601", "bt709"],
        range: Literal["full", "limited"],
        out: _Out = ...,
    ) -> Array: ...

rgb_to_iyuv: _rgb_to_iyuv

class _rgb_to_nv12(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        standard: Literal["bt601", "bt709"],
        range: Literal["full", "limited"],
        out: _Out = ...,
    ) -> Array: ...

rgb_to_nv12: _rgb_to_nv12

class _rgb_to_nv21(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        standard: Literal["bt601", "bt709"],
        range: Literal["full", "limited"],
        out: _Out = ...,
    ) -> Array: ...

rgb_to_nv21: _rgb_to_nv21

class _rgb_to_uyvy(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        standard: Literal["bt601", "bt709"],
        range: Literal["full", "limited"],
        out: _Out = ...,
    ) -> Array: ...

rgb_to_uyvy: _rgb_to_uyvy

class _rgb_to_yiq(Op[..., Any]):
    def __call__(self, image: ArrayLike, *, axis: int = ..., out: _Out = ...) -> Array: ...

rgb_to_yiq: _rgb_to_yiq

class _rgb_to_yuv(Op[..., Any]):
    def __call__(self, image: ArrayLike, *, axis: int = ..., out: _Out = ...) -> Array: ...

rgb_to_yuv: _rgb_to_yuv

class _rgb_to_yuv444(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        standard: Literal["bt601", "bt709"],
        range: Literal["full", "limited"],
        out: _Out = ...,
    ) -> Array: ...

rgb_to_yuv444: _rgb_to_yuv444

class _rgb_to_yuyv(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        standard: Literal["bt601", "bt709"],
        range: Literal["full", "limited"],
        out: _Out = ...,
    ) -> Array: ...

rgb_to_yuyv: _rgb_to_yuyv

class _rint(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

rint: _rint

class _rms_prop_updater(Op[..., Any]):
    def __call__(
        self,
        gradient: ArrayLike,
        second_moment: ArrayLike,
        learning_rate: float = ...,
        decay: float = ...,
        epsilon: float = ...,
        *,
        out: _Out = ...,
    ) -> opsrt.ops.nn.updaters.RmsPropStep: ...

rms_prop_updater: _rms_prop_updater

class _roi_align(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        boxes: ArrayLike,
        batch_indices: ArrayLike,
        *,
        output_size: int | Sequence[int] | Array,
        spatial_scale: float = ...,
        sampling_ratio: int = ...,
        half_pixel_centers: bool = ...,
        reduction: Literal["mean", "max"] = ...,
        out: _Out = ...,
    ) -> Array: ...

roi_align: _roi_align

class _roll(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        shift: int | Sequence[int] | Array,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        out: _Out = ...,
    ) -> Array: ...

roll: _roll

class _round(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

round: _round

class _rshift_bits(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

rshift_bits: _rshift_bits

class _rsqrt(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

rsqrt: _rsqrt

class _scatter_add(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        indices: ArrayLike,
        updates: ArrayLike,
        *,
        lock: bool = ...,
        check_indices: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

scatter_add: _scatter_add

class _scatter_div(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        indices: ArrayLike,
        updates: ArrayLike,
        *,
        lock: bool = ...,
        check_indices: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

scatter_div: _scatter_div

class _scatter_max(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        indices: ArrayLike,
        updates: ArrayLike,
        *,
        lock: bool = ...,
        check_indices: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

scatter_max: _scatter_max

class _scatter_min(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        indices: ArrayLike,
        updates: ArrayLike,
        *,
        lock: bool = ...,
        check_indices: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

scatter_min: _scatter_min

class _scatter_mul(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        indices: ArrayLike,
        updates: ArrayLike,
        *,
        lock: bool = ...,
        check_indices: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

scatter_mul: _scatter_mul

class _scatter_nd(Op[..., Any]):
    def __call__(
        self,
        indices: ArrayLike,
        updates: ArrayLike,
        shape: Sequence[int] | Array,
        *,
        lock: bool = ...,
        check_indices: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

scatter_nd: _scatter_nd

class _scatter_nd_add(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        indices: ArrayLike,
        updates: ArrayLike,
        *,
        lock: bool = ...,
        check_indices: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

scatter_nd_add: _scatter_nd_add

class _scatter_nd_sub(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        indices: ArrayLike,
        updates: ArrayLike,
        *,
        lock: bool = ...,
        check_indices: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

scatter_nd_sub: _scatter_nd_sub

class _scatter_nd_update(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        indices: ArrayLike,
        updates: ArrayLike,
        *,
        lock: bool = ...,
        check_indices: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

scatter_nd_update: _scatter_nd_update

class _scatter_sub(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        indices: ArrayLike,
        updates: ArrayLike,
        *,
        lock: bool = ...,
        check_indices: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

scatter_sub: _scatter_sub

class _scatter_upd(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        indices: ArrayLike,
        updates: ArrayLike,
        *,
        lock: bool = ...,
        check_indices: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

scatter_upd: _scatter_upd

class _scharr(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        direction: Literal["xy", "x", "y"] = ...,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Any: ...

scharr: _scharr

class _sconv2d(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        weights: ArrayLike,
        pointwise_weights: ArrayLike | None = ...,
        bias: ArrayLike | None = ...,
        *,
        kernel_size: int | Sequence[int] | Array = ...,
        strides: int | Sequence[int] | Array = ...,
        pads: int | Sequence[int] | Array = ...,
        dilations: int | Sequence[int] | Array = ...,
        padding: Literal["valid", "same"] = ...,
        data_format: Literal["channels_first", "channels_last"] = ...,
        weights_format: Literal["kio", "oik", "oki"] = ...,
        out: _Out = ...,
    ) -> Array: ...

sconv2d: _sconv2d

class _segment_max(Op[..., Any]):
    def __call__(self, x: ArrayLike, ids: ArrayLike, *, out: _Out = ...) -> Array: ...

segment_max: _segment_max

class _segment_mean(Op[..., Any]):
    def __call__(self, x: ArrayLike, ids: ArrayLike, *, out: _Out = ...) -> Array: ...

segment_mean: _segment_mean

class _segment_min(Op[..., Any]):
    def __call__(self, x: ArrayLike, ids: ArrayLike, *, out: _Out = ...) -> Array: ...

segment_min: _segment_min

class _segment_prod(Op[..., Any]):
    def __call__(self, x: ArrayLike, ids: ArrayLike, *, out: _Out = ...) -> Array: ...

segment_prod: _segment_prod

class _segment_sum(Op[..., Any]):
    def __call__(self, x: ArrayLike, ids: ArrayLike, *, out: _Out = ...) -> Array: ...

segment_sum: _segment_sum

class _select(Op[..., Any]):
    def __call__(
        self, condition: ArrayLike, x: ArrayLike, y: ArrayLike, *, out: _Out = ...
    ) -> Array: ...

select: _select

class _selu(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, *, alpha: float = ..., scale: float = ..., out: _Out = ...
    ) -> Array: ...

selu: _selu

class _sequence_mask(Op[..., Any]):
    def __call__(
        self,
        lengths: ArrayLike,
        maxlen: int | None = ...,
        *,
        dtype: DTypeLike = ...,
        out: _Out = ...,
    ) -> Array: ...

sequence_mask: _sequence_mask

class _sgd_updater(Op[..., Any]):
    def __call__(
        self, gradient: ArrayLike, learning_rate: float = ..., *, out: _Out = ...
    ) -> Array: ...

sgd_updater: _sgd_updater

class _shape_of(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, dtype: DTypeLike = ..., out: _Out = ...) -> Array: ...

shape_of: _shape_of

class _shapes_of(Op[..., Any]):
    def __call__(self, *arrays: ArrayLike, out: _Out = ...) -> tuple[Array, ...]: ...

shapes_of: _shapes_of

class _shift_bits(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

shift_bits: _shift_bits

class _sigm_cross_entropy_loss(Op[..., Any]):
    def __call__(
        self,
        logits: ArrayLike,
        weights: ArrayLike,
        labels: ArrayLike,
        *,
        reduction: Literal["none", "sum", "weighted_mean", "nonzero_mean"] = ...,
        label_smoothing: float = ...,
        out: _Out = ...,
    ) -> Array: ...

sigm_cross_entropy_loss: _sigm_cross_entropy_loss

class _sigmoid(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

sigmoid: _sigmoid

class _sign(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

sign: _sign

class _sin(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

sin: _sin

class _sinh(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

sinh: _sinh

class _size(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

size: _size

class _size_at(Op[..., Any]):
    def __call__(self, x: ArrayLike, axis: int, *, out: _Out = ...) -> Array: ...

size_at: _size_at

class _slice(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        begin: Sequence[int] | Array,
        size: Sequence[int] | Array,
        *,
        out: _Out = ...,
    ) -> Array: ...

slice: _slice

class _sobel(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        *,
        size: Literal[3, 5, 7] = ...,
        direction: Literal["xy", "x", "y"] = ...,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Any: ...

sobel: _sobel

class _softmax(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, axis: int = ..., out: _Out = ...) -> Array: ...

softmax: _softmax

class _softmax_cross_entropy_loss(Op[..., Any]):
    def __call__(
        self,
        logits: ArrayLike,
        weights: ArrayLike,
        labels: ArrayLike,
        *,
        reduction: Literal["none", "sum", "weighted_mean", "nonzero_mean"] = ...,
        label_smoothing: float = ...,
        out: _Out = ...,
    ) -> Array: ...

softmax_cross_entropy_loss: _softmax_cross_entropy_loss

class _softmax_cross_entropy_loss_with_logits(Op[..., Any]):
    def __call__(
        self, logits: ArrayLike, labels: ArrayLike, *, axis: int = ..., out: _Out = ...
    ) -> Array: ...

softmax_cross_entropy_loss_with_logits: _softmax_cross_entropy_loss_with_logits

class _softplus(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

softplus: _softplus

class _softsign(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

softsign: _softsign

class _solve(Op[..., Any]):
    def __call__(
        self, a: ArrayLike, b: ArrayLike, *, adjoint: bool = ..., out: _Out = ...
    ) -> Array: ...

solve: _solve

class _space_to_batch(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        paddings: Sequence[Sequence[int] | Array] | Array,
        block_size: int,
        *,
        out: _Out = ...,
    ) -> Array: ...

space_to_batch: _space_to_batch

class _space_to_batch_nd(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        block: Sequence[int] | Array,
        paddings: Sequence[Sequence[int] | Array] | Array,
        *,
        out: _Out = ...,
    ) -> Array: ...

space_to_batch_nd: _space_to_batch_nd

class _space_to_depth(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, *, block: int, layout: Literal["NHWC", "NCHW"] = ..., out: _Out = ...
    ) -> Array: ...

space_to_depth: _space_to_depth

class _sparse_softmax_cross_entropy_loss_with_logits(Op[..., Any]):
    def __call__(self, labels: ArrayLike, logits: ArrayLike, *, out: _Out = ...) -> Array: ...

sparse_softmax_cross_entropy_loss_with_logits: _sparse_softmax_cross_entropy_loss_with_logits

class _split(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, num: int, axis: int = ..., *, out: _Out = ...
    ) -> tuple[Array, ...]: ...

split: _split

class _split_v(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, sizes: Sequence[int] | Array, axis: int = ..., *, out: _Out = ...
    ) -> tuple[Array, ...]: ...

split_v: _split_v

class _sqrt(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

sqrt: _sqrt

class _sqrtm(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

sqrtm: _sqrtm

class _square(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

square: _square

class _squaredsubtract(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

squaredsubtract: _squaredsubtract

class _squeeze(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, axis: int | Sequence[int] | Array | None = ..., *, out: _Out = ...
    ) -> Array: ...

squeeze: _squeeze

class _sru(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        weights: ArrayLike,
        bias: ArrayLike,
        initial_cell: ArrayLike,
        mask: ArrayLike | None = ...,
        *,
        out: _Out = ...,
    ) -> opsrt.ops.nn.recurrent.sru.SruOutputs: ...

sru: _sru

class _sruCell(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, cell: ArrayLike, weights: ArrayLike, bias: ArrayLike, *, out: _Out = ...
    ) -> opsrt.ops.nn.recurrent.sru.SruOutputs: ...

sruCell: _sruCell

class _sru_bi(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        weights: ArrayLike,
        bias: ArrayLike,
        initial_cell: ArrayLike,
        mask: ArrayLike | None = ...,
        *,
        out: _Out = ...,
    ) -> opsrt.ops.nn.recurrent.sru.SruOutputs: ...

sru_bi: _sru_bi

class _stack(Op[..., Any]):
    def __call__(self, *arrays: ArrayLike, axis: int = ..., out: _Out = ...) -> Array: ...

stack: _stack

class _standardize(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array = ...,
        *,
        epsilon: float = ...,
        out: _Out = ...,
    ) -> Array: ...

standardize: _standardize

class _static_bidirectional_rnn(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        forward_input_weights: ArrayLike,
        forward_recurrent_weights: ArrayLike,
        forward_bias: ArrayLike,
        backward_input_weights: ArrayLike,
        backward_recurrent_weights: ArrayLike,
        backward_bias: ArrayLike,
        forward_initial_hidden: ArrayLike | None = ...,
        backward_initial_hidden: ArrayLike | None = ...,
        lengths: ArrayLike | None = ...,
        *,
        out: _Out = ...,
    ) -> opsrt.ops.nn.recurrent.rnn.JoinedSequence: ...

static_bidirectional_rnn: _static_bidirectional_rnn

class _static_rnn(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        input_weights: ArrayLike,
        recurrent_weights: ArrayLike,
        bias: ArrayLike,
        initial_hidden: ArrayLike | None = ...,
        lengths: ArrayLike | None = ...,
        *,
        out: _Out = ...,
    ) -> opsrt.ops.nn.recurrent.rnn.RnnOutputs: ...

static_rnn: _static_rnn

class _stop_gradient(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

stop_gradient: _stop_gradient

class _strided_slice(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        begin: Sequence[int] | Array,
        end: Sequence[int] | Array,
        strides: Sequence[int] | Array | None = ...,
        *,
        begin_mask: int = ...,
        ellipsis_mask: int = ...,
        end_mask: int = ...,
        new_axis_mask: int = ...,
        shrink_axis_mask: int = ...,
        out: _Out = ...,
    ) -> Array: ...

strided_slice: _strided_slice

class _string_join(Op[..., Any]):
    def __call__(
        self, *inputs: ArrayLike, separator: str | bytes = ..., out: _Out = ...
    ) -> Array: ...

string_join: _string_join

class _string_length(Op[..., Any]):
    def __call__(
        self, strings: ArrayLike, *, unit: Literal["BYTE", "UTF8_CHAR"] = ..., out: _Out = ...
    ) -> Array: ...

string_length: _string_length

class _string_lower(Op[..., Any]):
    def __call__(
        self, strings: ArrayLike, *, encoding: Literal["", "utf-8"] = ..., out: _Out = ...
    ) -> Array: ...

string_lower: _string_lower

class _string_ngrams(Op[..., Any]):
    def __call__(
        self,
        values: ArrayLike,
        row_splits: ArrayLike,
        *,
        ngram_width: int | Sequence[int] | Array,
        separator: str | bytes = ...,
        pad_values: str | bytes | Sequence[str | bytes] | Array | None = ...,
        padding_width: int | None = ...,
        preserve_short_sequences: bool = ...,
        out: _Out = ...,
    ) -> opsrt.ops.strings.ragged.Ragged: ...

string_ngrams: _string_ngrams

class _string_split(Op[..., Any]):
    def __call__(
        self,
        strings: ArrayLike,
        sep: str | bytes | None = ...,
        *,
        maxsplit: int = ...,
        out: _Out = ...,
    ) -> opsrt.ops.strings.ragged.Ragged: ...

string_split: _string_split

class _string_split_chars(Op[..., Any]):
    def __call__(
        self,
        strings: ArrayLike,
        delimiters: str | bytes = ...,
        *,
        skip_empty: bool = ...,
        out: _Out = ...,
    ) -> opsrt.ops.strings.ragged.Ragged: ...

string_split_chars: _string_split_chars

class _string_strip(Op[..., Any]):
    def __call__(self, strings: ArrayLike, *, out: _Out = ...) -> Array: ...

string_strip: _string_strip

class _string_to_hash_bucket_fast(Op[..., Any]):
    def __call__(self, strings: ArrayLike, num_buckets: int, *, out: _Out = ...) -> Array: ...

string_to_hash_bucket_fast: _string_to_hash_bucket_fast

class _string_to_number(Op[..., Any]):
    def __call__(
        self, strings: ArrayLike, *, out_type: DTypeLike = ..., out: _Out = ...
    ) -> Array: ...

string_to_number: _string_to_number

class _string_upper(Op[..., Any]):
    def __call__(
        self, strings: ArrayLike, *, encoding: Literal["", "utf-8"] = ..., out: _Out = ...
    ) -> Array: ...

string_upper: _string_upper

class _substr(Op[..., Any]):
    def __call__(
        self,
        strings: ArrayLike,
        pos: ArrayLike,
        length: ArrayLike,
        *,
        unit: Literal["BYTE", "UTF8_CHAR"] = ...,
        out: _Out = ...,
    ) -> Array: ...

substr: _substr

class _subtract(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

subtract: _subtract

class _sufficient_statistics(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        axis: int | Sequence[int] | Array | None = ...,
        *,
        shift: float | None = ...,
        keepdims: bool = ...,
        out: _Out = ...,
    ) -> Any: ...

sufficient_statistics: _sufficient_statistics

class _svd(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        *,
        full_matrices: bool = ...,
        compute_uv: bool = ...,
        switch_size: int = ...,
        out: _Out = ...,
    ) -> Any: ...

svd: _svd

class _swish(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

swish: _swish

class _table_lookup(Op[..., Any]):
    def __call__(self, image: ArrayLike, table: ArrayLike, *, out: _Out = ...) -> Array: ...

table_lookup: _table_lookup

class _tan(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

tan: _tan

class _tanh(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

tanh: _tanh

class _tensormmul(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        x_axes: Sequence[int] | Array,
        y_axes: Sequence[int] | Array,
        *,
        out: _Out = ...,
    ) -> Array: ...

tensormmul: _tensormmul

class _threshold(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        threshold: int | float | Sequence[int | float] | Array,
        *,
        true_value: int = ...,
        false_value: int = ...,
        out: _Out = ...,
    ) -> Array: ...

threshold: _threshold

class _thresholdedrelu(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, threshold: float = ..., out: _Out = ...) -> Array: ...

thresholdedrelu: _thresholdedrelu

class _tile(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, reps: int | Sequence[int] | Array, *, out: _Out = ...
    ) -> Array: ...

tile: _tile

class _to_double(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

to_double: _to_double

class _to_float16(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

to_float16: _to_float16

class _to_float32(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

to_float32: _to_float32

class _to_int32(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

to_int32: _to_int32

class _to_int64(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

to_int64: _to_int64

class _to_uint32(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

to_uint32: _to_uint32

class _to_uint64(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

to_uint64: _to_uint64

class _toggle_bits(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

toggle_bits: _toggle_bits

class _top_k(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, k: int, *, sorted: bool = ..., out: _Out = ...
    ) -> opsrt.ops.indexing.top_k.TopK: ...

top_k: _top_k

class _trace(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

trace: _trace

class _transpose(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, axes: int | Sequence[int] | Array | None = ..., *, out: _Out = ...
    ) -> Array: ...

transpose: _transpose

class _tri(Op[..., Any]):
    def __call__(
        self,
        row_count: int,
        column_count: int | None = ...,
        k: int = ...,
        *,
        dtype: DTypeLike = ...,
        out: _Out = ...,
    ) -> Array: ...

tri: _tri

class _triangular_solve(Op[..., Any]):
    def __call__(
        self, a: ArrayLike, b: ArrayLike, *, lower: bool = ..., adjoint: bool = ..., out: _Out = ...
    ) -> Array: ...

triangular_solve: _triangular_solve

class _triu(Op[..., Any]):
    def __call__(self, x: ArrayLike, k: int = ..., *, out: _Out = ...) -> Array: ...

triu: _triu

class _truncatediv(Op[..., Any]):
    def __call__(self, x: ArrayLike, y: ArrayLike, *, out: _Out = ...) -> Array: ...

truncatediv: _truncatediv

class _unique(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> opsrt.ops.indexing.unique.Unique: ...

unique: _unique

class _unique_with_counts(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, *, out: _Out = ...
    ) -> opsrt.ops.indexing.unique.UniqueWithCounts: ...

unique_with_counts: _unique_with_counts

class _unsorted_segment_max(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, ids: ArrayLike, num_segments: int, *, out: _Out = ...
    ) -> Array: ...

unsorted_segment_max: _unsorted_segment_max

class _unsorted_segment_mean(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, ids: ArrayLike, num_segments: int, *, out: _Out = ...
    ) -> Array: ...

unsorted_segment_mean: _unsorted_segment_mean

class _unsorted_segment_min(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, ids: ArrayLike, num_segments: int, *, out: _Out = ...
    ) -> Array: ...

unsorted_segment_min: _unsorted_segment_min

class _unsorted_segment_prod(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, ids: ArrayLike, num_segments: int, *, out: _Out = ...
    ) -> Array: ...

unsorted_segment_prod: _unsorted_segment_prod

class _unsorted_segment_sqrt_n(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, ids: ArrayLike, num_segments: int, *, out: _Out = ...
    ) -> Array: ...

unsorted_segment_sqrt_n: _unsorted_segment_sqrt_n

class _unsorted_segment_sum(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, ids: ArrayLike, num_segments: int, *, out: _Out = ...
    ) -> Array: ...

unsorted_segment_sum: _unsorted_segment_sum

class _unstack(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, axis: int = ..., *, num: int | None = ..., out: _Out = ...
    ) -> tuple[Array, ...]: ...

unstack: _unstack

class _upsampling2d(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        *,
        factors: int | Sequence[int] | Array = ...,
        data_format: Literal["channels_last", "channels_first"] = ...,
        out: _Out = ...,
    ) -> Array: ...

upsampling2d: _upsampling2d

class _upsampling3d(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        *,
        factors: int | Sequence[int] | Array = ...,
        data_format: Literal["channels_last", "channels_first"] = ...,
        out: _Out = ...,
    ) -> Array: ...

upsampling3d: _upsampling3d

class _uyvy_to_rgb(Op[..., Any]):
    def __call__(
        self,
        frame: ArrayLike,
        *,
        standard: Literal["bt601", "bt709"],
        range: Literal["full", "limited"],
        channels: Literal[3, 4] = ...,
        out: _Out = ...,
    ) -> Array: ...

uyvy_to_rgb: _uyvy_to_rgb

class _vocabulary_lookup(Op[..., Any]):
    def __call__(
        self, strings: ArrayLike, vocabulary: ArrayLike, *, oov_id: int = ..., out: _Out = ...
    ) -> Array: ...

vocabulary_lookup: _vocabulary_lookup

class _warp_affine(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        matrix: ArrayLike,
        size: Sequence[int] | Array | None = ...,
        *,
        interpolation: Literal["bilinear", "nearest"] = ...,
        rounding: Literal["floor", "nearest"] | None = ...,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

warp_affine: _warp_affine

class _warp_perspective(Op[..., Any]):
    def __call__(
        self,
        image: ArrayLike,
        matrix: ArrayLike,
        size: Sequence[int] | Array | None = ...,
        *,
        interpolation: Literal["bilinear", "nearest"] = ...,
        rounding: Literal["floor", "nearest"] | None = ...,
        border: Literal["replicate", "constant", "reflect", "undefined"] = ...,
        border_value: float = ...,
        axes: Sequence[int] | Array | None = ...,
        out: _Out = ...,
    ) -> Array: ...

warp_perspective: _warp_perspective

class _weighted_cross_entropy_with_logits(Op[..., Any]):
    def __call__(
        self, labels: ArrayLike, logits: ArrayLike, positive_weight: ArrayLike, *, out: _Out = ...
    ) -> Array: ...

weighted_cross_entropy_with_logits: _weighted_cross_entropy_with_logits

class _weighted_gather(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        indices: ArrayLike,
        weights: ArrayLike,
        *,
        axis: int = ...,
        out: _Out = ...,
    ) -> Array: ...

weighted_gather: _weighted_gather

class _where_np(Op[..., Any]):
    def __call__(
        self,
        condition: ArrayLike,
        x: ArrayLike | None = ...,
        y: ArrayLike | None = ...,
        *,
        rank: int | None = ...,
        out: _Out = ...,
    ) -> Any: ...

where_np: _where_np

class _xw_plus_b(Op[..., Any]):
    def __call__(
        self,
        x: ArrayLike,
        weights: ArrayLike,
        bias: ArrayLike,
        *,
        transpose_weights: bool = ...,
        out: _Out = ...,
    ) -> Array: ...

xw_plus_b: _xw_plus_b

class _yiq_to_rgb(Op[..., Any]):
    def __call__(self, image: ArrayLike, *, axis: int = ..., out: _Out = ...) -> Array: ...

yiq_to_rgb: _yiq_to_rgb

class _yuv444_to_rgb(Op[..., Any]):
    def __call__(
        self,
        frame: ArrayLike,
        *,
        standard: Literal["bt601", "bt709"],
        range: Literal["full", "limited"],
        channels: Literal[3, 4] = ...,
        out: _Out = ...,
    ) -> Array: ...

yuv444_to_rgb: _yuv444_to_rgb

class _yuv_to_rgb(Op[..., Any]):
    def __call__(self, image: ArrayLike, *, axis: int = ..., out: _Out = ...) -> Array: ...

yuv_to_rgb: _yuv_to_rgb

class _yuyv_to_rgb(Op[..., Any]):
    def __call__(
        self,
        frame: ArrayLike,
        *,
        standard: Literal["bt601", "bt709"],
        range: Literal["full", "limited"],
        channels: Literal[3, 4] = ...,
        out: _Out = ...,
    ) -> Array: ...

yuyv_to_rgb: _yuyv_to_rgb

class _zero_fraction(Op[..., Any]):
    def __call__(self, x: ArrayLike, *, out: _Out = ...) -> Array: ...

zero_fraction: _zero_fraction

class _zeros_as(Op[..., Any]):
    def __call__(
        self, x: ArrayLike, *, dtype: DTypeLike | None = ..., out: _Out = ...
    ) -> Array: ...

zeros_as: _zeros_as

class _zeta(Op[..., Any]):
    def __call__(self, x: ArrayLike, q: ArrayLike, *, out: _Out = ...) -> Array: ...

zeta: _zeta
