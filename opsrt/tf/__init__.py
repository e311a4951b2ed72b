"""TensorFlow tensors and graphs, without TensorFlow."""

from opsrt.errors import import_optional

import_optional("google.protobuf", "tf")

from opsrt.tf.adapters.table import register
from opsrt.tf.importer import from_node, load_graph
from opsrt.tf.tensors import TENSORFLOW

describe_tensor = TENSORFLOW.describe_tensor
load_tensor = TENSORFLOW.load_tensor
dump_tensor = TENSORFLOW.dump_tensor
save_tensor = TENSORFLOW.save_tensor
iter_tensors = TENSORFLOW.iter_tensors
write_tensors = TENSORFLOW.write_tensors
list_tensors = TENSORFLOW.list_tensors

__all__ = [
    "describe_tensor",
    "dump_tensor",
    "from_node",
    "iter_tensors",
    "list_tensors",
    "load_graph",
    "load_tensor",
    "register",
    "save_tensor",
    "write_tensors",
]
