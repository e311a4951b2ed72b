"""The errors for names that resemble an op's."""

import pytest

import opsrt
from opsrt import ops


@pytest.mark.parametrize(
    ("name", "suggestion"),
    [
        ("resize", "image_resize"),
        ("gaussian", "gaussian_blur"),
        ("rgb_to_gray", "rgb_to_grs"),
        ("warpAffine", "warp_affine"),
        ("one_hot", "onehot"),
        ("lower", "string_lower"),
        ("shape", "shape_of"),
        ("image", "image_resize"),
    ],
)
def test_near_miss_names_suggest_the_intended_op(name, suggestion):
    message = f"there is no op '{name}'; did you mean .*'{suggestion}'"
    # The lookup imports every family, so ``ops.shape`` and ``ops.image`` are then packages.
    with pytest.raises(opsrt.UnknownOpError, match=message):
        opsrt.get(name)
    with pytest.raises(opsrt.UnknownOpError, match=message):
        getattr(ops, name)([[1]])


def test_family_name_suggests_an_op_before_its_package_is_imported(monkeypatch):
    monkeypatch.delattr(ops, "shape", raising=False)
    with pytest.raises(opsrt.UnknownOpError, match="'shape_of'"):
        ops.shape([[1]])
