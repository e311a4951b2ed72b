"""Activation functions and softmax."""

from opsrt import ops
from opsrt.tf.adapters.table import TABLE, register

TABLE.register_direct_mappings(
    1, "Relu Relu6 Elu Selu Sigmoid Softplus Softsign Softmax LogSoftmax:log_softmax"
)
register("LeakyRelu", op="lrelu")(lambda x, *, alpha=0.2: ops.lrelu(x, alpha=alpha))
