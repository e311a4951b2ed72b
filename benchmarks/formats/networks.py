"""Benchmarks of whole imported networks, against ONNX Runtime with all its optimizations."""

from functools import partial

import numpy as np

import opsrt.onnx
from benchmarks.formats import pretrained
from benchmarks.harness import BenchmarkCase, BenchmarkRow
from benchmarks.onnx_peers import create_session

TITLE = "Imported networks"


def build_network_case(model, inputs):
    graph, session = opsrt.onnx.load_graph(model), create_session(model)
    peers = {"ONNX Runtime": lambda: session.run(None, inputs)[0]}
    return BenchmarkCase(lambda: graph(**inputs), peers, tolerance=1e-4)


def build_resnet_case(batch_size):
    images = np.random.default_rng(0).standard_normal((batch_size, 3, 224, 224), np.float32)
    return build_network_case(pretrained.export_resnet18(), {"image": images})


def build_minilm_case(batch_size, length):
    inputs = pretrained.make_minilm_inputs(batch_size, length)
    return build_network_case(pretrained.download_minilm(), inputs)


def build_rows():
    for batch_size in 1, 8:
        build = partial(build_resnet_case, batch_size)
        yield BenchmarkRow("ResNet-18", f"{batch_size}x3x224x224", build, batch_size == 1)
    for batch_size, length in (1, 128), (1, 16), (16, 64):
        build = partial(build_minilm_case, batch_size, length)
        yield BenchmarkRow("MiniLM", f"{batch_size}x{length} tokens", build, length == 128)
