from typing import Annotated

import numpy as np
import pytest

import opsrt
from opsrt import ops
from tests.support import ROOT, import_peer, list_builtin_ops
from tests.test_docs import read_examples

torch = import_peer("torch")
from opsrt.torch import register  # noqa: E402


def make_tensor(*shape):
    return torch.from_numpy(np.random.default_rng(0).random(shape)).requires_grad_()


@opsrt.op(shape=lambda x: x, dtype=lambda x: x, jit=True)
def soft_clip(x: opsrt.Floats, *, limit: float = 1.0) -> opsrt.Floats:
    return x / (1 + np.abs(x) / limit)


soft_clip.gradient("x")(lambda grad, x, limit: grad / (1 + np.abs(x) / limit) ** 2)


@opsrt.fuse
def scale_rows(x, gain, offset=0.5, mode="square"):
    return (x * x if mode == "square" else x) * gain + offset


GRAPH = opsrt.trace(
    lambda x, y: (x * y, ops.reduce_sum(x, 1)),
    opsrt.Spec((None, 3), "float64"),
    opsrt.Spec((3,), "float64"),
)


@pytest.mark.parametrize(
    ("op", "args", "kwargs"),
    [
        (soft_clip, [make_tensor(3, 2)], {"limit": 0.5}),
        (ops.rgb_to_yuv, [make_tensor(3, 2)], {"axis": 0}),
        (ops.derivative, [make_tensor(3, 4)], {"border": "reflect"}),
        (ops.derivative, [make_tensor(3, 4)], {"direction": "y"}),
        (ops.multiply, [make_tensor(3, 1), make_tensor(2)], {}),
        (ops.gather, [make_tensor(3, 2), torch.tensor([1, 1, 0]), 1], {}),
        (ops.top_k, [make_tensor(2, 5), 2], {}),
        (ops.concat, [[make_tensor(2, 1), make_tensor(2, 3)]], {"axis": 1}),
        (ops.transpose, [make_tensor(2, 3)], {}),
        (ops.reduce_sum, [make_tensor(2, 3), 1], {"keepdims": True}),
        (ops.resize_bilinear, [make_tensor(3, 4, 1), (2, 5)], {}),
        (ops.pad, [make_tensor(2, 3), [[1, 0], [0, 2]]], {"mode": "reflect"}),
        (scale_rows, [make_tensor(2, 3), make_tensor(3)], {"mode": "linear"}),
        (GRAPH, [make_tensor(2, 3), make_tensor(3)], {}),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_opcheck_and_gradcheck(op, args, kwargs):
    from torch.utils import _pytree

    custom_op = register(op)
    torch.library.opcheck(custom_op, tuple(args), kwargs)
    leaves, tree = _pytree.tree_flatten(args)
    assert torch.autograd.gradcheck(lambda *xs: custom_op(*tree.unflatten(xs), **kwargs), leaves)


def test_sizes_that_depend_on_data():
    torch.library.opcheck(register(ops.unique), (torch.tensor([3, 1, 3]),))


def test_every_op_on_numbers_registers():
    for name in list_builtin_ops():
        if all(set(slot.dtypes) != {"text", "bytes"} for slot in opsrt.get(name).slots):
            assert register(name) is register(opsrt.get(name))


def test_tensors_are_not_copied():
    addresses = []

    @opsrt.op(shape=lambda x: x, dtype=lambda x: x)
    def negate(x: opsrt.Floats) -> opsrt.Floats:
        result = np.negative(x, order="C")
        addresses.extend([x.ctypes.data, result.ctypes.data])
        return result

    x = torch.ones(4, 3, dtype=torch.bfloat16).T
    result = register(negate)(x)
    assert addresses == [x.data_ptr(), result.data_ptr()]
    assert torch.equal(result, -x)
    with pytest.raises(opsrt.GradientError):
        register(negate)(make_tensor(2)).sum().backward()


def test_forked_loader_workers():
    images = np.random.default_rng(0).integers(0, 256, (4, 600, 700), np.uint8)
    with opsrt.config(engine="compiled"):
        expected = ops.gaussian5x5(images, axes=(1, 2))
        loader = torch.utils.data.DataLoader(
            images,
            num_workers=2,
            multiprocessing_context="fork",
            collate_fn=lambda batch: register(ops.gaussian5x5)(torch.from_numpy(batch[0])),
        )
        np.testing.assert_array_equal(torch.stack(list(loader)), expected)


def test_documentation_examples_run():
    exec("\n".join(read_examples(ROOT / "docs" / "pytorch.md")), {})


def test_python_numbers_are_accepted_for_tensors():
    image = torch.rand(2, 2, 3, requires_grad=True)
    shifted = opsrt.torch.register(ops.adjust_hue)(image, 0.2)
    assert (shifted.detach().numpy() == ops.adjust_hue(image.detach().numpy(), 0.2)).all()
    doubled = opsrt.torch.register(ops.multiply)(2, image)
    doubled.sum().backward()
    assert doubled.dtype == torch.float32 and (image.grad == 2).all()


def test_fused_functions_and_graphs_match_pytorch():
    x, gain = make_tensor(2, 3), make_tensor(3)
    torch.testing.assert_close(register(scale_rows)(x, gain, 2), x * x * gain + 2)
    torch.testing.assert_close(register(scale_rows)(x, gain=3.0, mode="linear"), x * 3 + 0.5)
    torch.testing.assert_close(register(GRAPH)(x, gain), (x * gain, x.sum(1)))
    assert register(opsrt.fuse(lambda x: x))(x).data_ptr() != x.data_ptr()
    with pytest.raises(opsrt.ArgumentError, match="needs an op, a fused function or a graph"):
        register(3)


def test_meta_tensors():
    x = torch.empty(5, 3, dtype=torch.float64, device="meta")
    results = [
        register(ops.multiply)(x, 2),
        register(scale_rows)(x, x[0]),
        *register(GRAPH)(x, x[0]),
    ]
    assert [tuple(result.shape) for result in results] == [(5, 3), (5, 3), (5, 3), (5,)]
    assert all(result.is_meta and result.dtype == torch.float64 for result in results)


def test_forward_mode_raises_instead_of_returning_zeros():
    x = torch.ones(3)
    for function in register(ops.sigmoid), torch.ops.opsrt.sigmoid:
        with pytest.raises(opsrt.GradientError, match="forward-mode"):
            torch.func.jvp(function, (x,), (x,))
    # An op whose inputs have no tangent is a constant.
    _, tangent = torch.func.jvp(lambda y: y * register(ops.sigmoid)(x), (x,), (x,))
    torch.testing.assert_close(tangent, x.sigmoid())


def compile_counting(function):
    """Return `function` compiled with dynamic shapes, and the list of the graphs compiled."""
    graphs = []

    def compile_graph(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    torch.compiler.reset()
    return torch.compile(function, backend=compile_graph, dynamic=True, fullgraph=True), graphs


# The function to register, its other arguments given `x`, and the same computation in PyTorch.
DYNAMIC_CASES = {
    "python_scalar": (ops.multiply, lambda x: (x, 2.5), lambda x: x * 2.5),
    "broadcast": (ops.add, lambda x: (x, x[0]), lambda x: x + x[0]),
    "sum_of_sizes": (ops.concat, lambda x: ([x, x],), lambda x: torch.cat([x, x])),
    "fused": (scale_rows, lambda x: (x, x[0]), lambda x: x * x * x[0] + 0.5),
    "strided": (opsrt.fuse(lambda x: x[1::2] * 2), lambda x: (x,), lambda x: x[1::2] * 2),
    "product": (opsrt.fuse(lambda x: x.reshape(-1)), lambda x: (x,), torch.flatten),
}


@pytest.mark.parametrize("name", DYNAMIC_CASES)
def test_dynamic_shapes_compile_once(name):
    function, get_arguments, reference = DYNAMIC_CASES[name]
    custom_op = register(function)
    compiled, graphs = compile_counting(lambda x: custom_op(*get_arguments(x)) - 2 * reference(x))
    for shape in (6, 4), (9, 5), (16, 7):
        x = make_tensor(*shape)
        actual, expected = compiled(x), -reference(x)
        torch.testing.assert_close(actual, expected)
        gradients = [torch.autograd.grad(y.square().sum(), x) for y in (actual, expected)]
        torch.testing.assert_close(*gradients)
    assert len(graphs) == 1
    assert not has_unbacked_sizes(graphs[0])


def has_unbacked_sizes(graph):
    return any("unbacked_bindings" in node.meta for node in graph.graph.nodes)


def test_a_graph_with_a_fixed_axis_compiles_once():
    custom_op = register(GRAPH)
    compiled, graphs = compile_counting(lambda x: custom_op(x, x[0])[1] + x[:, 0])
    for row_count in 4, 5, 9:
        x = make_tensor(row_count, 3).detach()
        torch.testing.assert_close(compiled(x), x.sum(1) + x[:, 0])
    assert len(graphs) == 1


def test_a_size_without_a_formula_is_unbacked():
    first_rows = register(opsrt.fuse(lambda x: x[:1000] + 1))
    compiled, graphs = compile_counting(lambda x: first_rows(x).shape[0] * first_rows(x).sum())
    for size in 5, 1500:
        assert compiled(torch.zeros(size)) == min(size, 1000) ** 2
    assert len(graphs) == 1 and has_unbacked_sizes(graphs[0])


def test_a_branch_on_a_size_is_compiled_for_each_shape():
    crop = register(opsrt.fuse(lambda x: x[:2] if x.shape[0] % 50 == 17 else x + 1))
    compiled, _ = compile_counting(lambda x: torch.ones(crop(x).shape))
    assert [len(compiled(torch.zeros(size))) for size in (5, 17)] == [5, 2]


def test_a_calculator_gives_exact_sizes_with_guards():
    @opsrt.op(shape=lambda x: (opsrt.known(min, x[0], 10),), dtype=lambda x: x)
    def first_ten(x: Annotated[opsrt.Floats, opsrt.Rank(1, 1)]) -> opsrt.Floats:
        return x[:10] + 1

    custom_op = register(first_ten)
    compiled, graphs = compile_counting(lambda x: torch.ones(custom_op(x).shape))
    assert [len(compiled(torch.zeros(size))) for size in (4, 7, 20, 30)] == [4, 7, 10, 10]
    assert len(graphs) == 2 and not any(map(has_unbacked_sizes, graphs))


def test_python_numbers_as_inputs_of_a_compiled_function():
    multiply = register(ops.multiply)
    compiled, _ = compile_counting(lambda x, factor: multiply(x, factor))
    x = torch.arange(4, dtype=torch.int32)
    torch.testing.assert_close(compiled(x, 3), x * 3)
    torch.testing.assert_close(compiled(x.float(), 0.5), x * 0.5)


def test_second_derivatives_raise():
    x = make_tensor(3)
    (gradient,) = torch.autograd.grad(register(ops.sigmoid)(x).sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match="no autograd formula"):
        gradient.sum().backward()


def test_an_attribute_of_several_number_types_keeps_its_value():
    assert register(ops.onehot)(torch.tensor([1]), 2, 2.5, -1).tolist() == [[-1, 2.5]]
