"""The primitive table. Each module keeps all the rules of its primitives together."""

from opsrt.engine.ir.node import Primitive
from opsrt.engine.primitives.call import CALL, OUTPUT
from opsrt.engine.primitives.concatenate import CONCATENATE
from opsrt.engine.primitives.elementwise import ELEMENTWISE
from opsrt.engine.primitives.fold import FOLD
from opsrt.engine.primitives.gather import GATHER, SCATTER
from opsrt.engine.primitives.matmul import MATMUL
from opsrt.engine.primitives.pad import PAD
from opsrt.engine.primitives.reduce import REDUCE
from opsrt.engine.primitives.scan import SCAN
from opsrt.engine.primitives.sources import CONSTANT, INPUT, IOTA
from opsrt.engine.primitives.update_slice import UPDATE_SLICE
from opsrt.engine.primitives.view import RESHAPE, VIEW

PRIMITIVES: dict[str, Primitive] = {
    primitive.name: primitive
    for primitive in (
        *(INPUT, CONSTANT, IOTA, ELEMENTWISE, VIEW, RESHAPE, PAD, CONCATENATE, UPDATE_SLICE),
        *(REDUCE, FOLD, SCAN, GATHER, SCATTER, MATMUL, CALL, OUTPUT),
    )
}

__all__ = [
    "CALL",
    "CONCATENATE",
    "CONSTANT",
    "ELEMENTWISE",
    "FOLD",
    "GATHER",
    "INPUT",
    "IOTA",
    "MATMUL",
    "OUTPUT",
    "PAD",
    "PRIMITIVES",
    "REDUCE",
    "RESHAPE",
    "SCAN",
    "SCATTER",
    "UPDATE_SLICE",
    "VIEW",
]
