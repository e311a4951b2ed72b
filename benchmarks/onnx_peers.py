"""Wraps a single ONNX node, run by ONNX Runtime, as a benchmark peer."""

import numpy as np
import onnxruntime
from onnx import helper


def create_session(model):
    """Return an ONNX Runtime session for `model`, a path or bytes."""
    options = onnxruntime.SessionOptions()
    # Its idle threads would otherwise spin while the next contender is timed.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model, options)


def make_onnx_peer(op_type, *inputs, output_count=1, opset=21, **attributes):
    """Return a peer that runs one node of `op_type` on `inputs` and returns a list of arrays."""
    feed = {f"input{k}": np.asarray(array) for k, array in enumerate(inputs)}
    output_names = [f"output{k}" for k in range(output_count)]
    input_infos = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feed.items()
    ]
    output_infos = [helper.make_empty_tensor_value_info(name) for name in output_names]
    node = helper.make_node(op_type, list(feed), output_names, **attributes)
    model = helper.make_model_gen_version(
        helper.make_graph([node], op_type, input_infos, output_infos),
        opset_imports=[helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", 2)],
    )
    session = create_session(model.SerializeToString())
    return lambda: session.run(None, feed)
