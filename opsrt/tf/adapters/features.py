"""Adapters for feature preprocessing: hash buckets and numeric buckets."""

from typing import Any

import numpy as np

from opsrt import ops
from opsrt.formats.importer.adapter_utils import cast
from opsrt.tf.adapters.table import register


@register("StringToHashBucketFast", op="string_to_hash_bucket_fast")
def _convert_hash_bucket(strings: Any, *, num_buckets: int) -> Any:
    return ops.string_to_hash_bucket_fast(strings, num_buckets)


@register("Bucketize", op="bucketize")
def _convert_bucketize(x: Any, *, boundaries: Any) -> Any:
    # The boundaries are float32, and TensorFlow converts an integer to that dtype to compare it.
    x = cast(x, np.float32) if x.dtype.kind in "iu" else x
    return ops.bucketize(x, tuple(map(float, boundaries)))
