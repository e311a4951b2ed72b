"""Whole networks give the results of their own runtimes."""

import numpy as np
from skimage import data

import opsrt.onnx
import opsrt.tf
from tests.support import import_peer

onnxruntime = import_peer("onnxruntime")
import_peer("huggingface_hub")

from benchmarks.formats import pretrained  # noqa: E402

TABBY_TO_EGYPTIAN_CAT = range(281, 286)  # ImageNet's classes of domestic cats


def test_resnet18_matches_onnx_runtime():
    model = pretrained.export_resnet18()
    pixels = (data.chelsea()[38:262, 113:337] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    image = pixels.transpose(2, 0, 1)[None].astype(np.float32)
    (expected,) = onnxruntime.InferenceSession(model).run(None, {"image": image})
    actual = opsrt.onnx.load_graph(model)(image)
    np.testing.assert_allclose(actual, expected, 0, 1e-4, strict=True)
    assert actual.argmax() in TABBY_TO_EGYPTIAN_CAT


def test_minilm_matches_onnx_runtime():
    path = pretrained.download_minilm()
    session, graph = onnxruntime.InferenceSession(path), opsrt.onnx.load_graph(path)
    for batch_size, length in (1, 7), (3, 20):
        inputs = pretrained.make_minilm_inputs(batch_size, length)
        (expected,) = session.run(None, inputs)
        np.testing.assert_allclose(graph(**inputs), expected, 0, 1e-4, strict=True)


def test_frozen_keras_network_matches_tensorflow():
    tf = import_peer("tensorflow")
    from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

    layers, rng = tf.keras.layers, np.random.default_rng(0)
    network = tf.keras.Sequential(
        [
            layers.Input((20, 18, 3)),
            layers.Conv2D(8, 3, strides=2, padding="same"),
            layers.BatchNormalization(),
            layers.ReLU(6),
            layers.DepthwiseConv2D(3, depth_multiplier=2, activation="relu"),
            layers.MaxPooling2D(3, 2, "same"),
            layers.Conv2DTranspose(6, 3, strides=2, activation="swish"),
            layers.SeparableConv2D(8, 3, dilation_rate=2, padding="same"),
            layers.ZeroPadding2D(1),
            layers.AveragePooling2D(2, padding="same"),
            layers.UpSampling2D(2),
            layers.GlobalAveragePooling2D(),
            layers.Dense(5, activation="softmax"),
        ]
    )
    network.set_weights(
        [
            rng.uniform(0.1, 1, x.shape) if x.ndim == 1 else rng.normal(0, 0.2, x.shape)
            for x in network.get_weights()
        ]
    )
    function = tf.function(network, autograph=False)
    concrete = function.get_concrete_function(tf.TensorSpec([None, 20, 18, 3]))
    frozen = convert_variables_to_constants_v2(concrete).graph.as_graph_def()
    images = rng.standard_normal((4, 20, 18, 3), np.float32)
    actual = opsrt.tf.load_graph(frozen.SerializeToString())(images)
    np.testing.assert_allclose(actual, concrete(images).numpy(), 1e-5, strict=True)
