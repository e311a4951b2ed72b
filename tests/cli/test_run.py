import sys
from pathlib import Path

import numpy as np
import onnx.parser
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from opsrt import ops
from tests.cli.samples import RGB

USER_MODULE = """
import opsrt

@opsrt.op(shape=lambda x: x, dtype=lambda x: x, name="sobel")
def invert(x: opsrt.UInt8):
    return ~x

@opsrt.fuse
def split_channels(image, gain=1, *, flip=False):
    image = image[::-1] if flip else image
    return {"red": image[..., 0] * gain, "rest": (image[..., 1], image[..., 2])}
"""


def list_files(directory):
    return sorted(path.name for path in Path(directory).iterdir())


def test_op_on_images(run_cli):
    status, output = run_cli("run derivative in.png -o d.png --border reflect")
    assert (status, output.count("scaled")) == (0, 2)
    padded = np.pad(RGB.astype(int), ((0, 0), (1, 1), (0, 0)), "reflect")
    gx = padded[:, 2:] - padded[:, :-2]
    assert_array_equal(Image.open("d.gx.png"), np.rint((gx - gx.min()) / np.ptp(gx) * 255))
    assert run_cli("run image_resize in.png 3,4 --antialias -o r.npy")[0] == 0
    assert_array_equal(np.load("r.npy"), ops.image_resize(RGB, (3, 4), antialias=True))
    assert "float32 from 0 to 1" in run_cli("run rgb_to_yuv in.png --axis=-1 -o y.npy")[1]
    assert_allclose(np.load("y.npy"), ops.rgb_to_yuv(RGB / 255), 0, 1e-6)
    assert run_cli("run rgb_to_nv12 in.png --standard bt601 --range full -o frame.npy")[0] == 0
    assert run_cli("run concat in.png in.png --axis 1 -o wide.png")[0] == 0
    assert_array_equal(Image.open("wide.png"), np.hstack([RGB, RGB]))


@pytest.mark.parametrize("content", [b"a,b\n\xc3\xa9\n", b"\xef\xbb\xbfa,b\r\n\xc3\xa9"])
def test_op_on_text(run_cli, content):
    Path("in.txt").write_bytes(content)
    assert run_cli("run string_split in.txt , -o v.txt -o s.npy")[0] == 0
    assert Path("v.txt").read_text("utf-8") == "a\nb\né\n"
    assert np.load("s.npy").tolist() == [0, 2, 3]


@pytest.mark.parametrize("name", ["invert", "sobel"])
def test_users_op_by_variable_or_by_name(run_cli, name):
    Path("user_code.py").write_text(USER_MODULE)
    assert run_cli(f"run user_code.py:{name} in.png -o out.png")[0] == 0
    assert_array_equal(Image.open("out.png"), 255 - RGB)


def test_fused_function_with_nested_results(run_cli):
    Path("user_code.py").write_text(USER_MODULE)
    assert run_cli("run user_code.py:split_channels in.png 0.5 --flip -o out.npy")[0] == 0
    assert_array_equal(np.load("out.red.npy"), RGB[::-1, :, 0] * 0.5)
    assert_array_equal(np.load("out.rest.1.npy"), RGB[::-1, :, 2])


def test_model_file(run_cli):
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["": 18]>
        example (float[N] x, float[N] y) => (float[N] total, float[N] "../product") {
            total = Add (x, y)
            "../product" = Mul (x, y)
        }""")
    onnx.save(model, "model.onnx")
    np.save("x.npy", np.float32([2, 3]))
    assert run_cli("run model.onnx x.npy --y 5,7 -o out.npy")[0] == 0
    assert np.load("out.total.npy").tolist() == [7, 10]
    assert np.load("out.___product.npy").tolist() == [10, 21]


def test_directory_continues_after_a_bad_file(run_cli):
    Path("photos").mkdir()
    Image.fromarray(RGB).save("photos/a.png")
    Image.fromarray(RGB[:2]).save("photos/c.BMP")
    for name in "b.png", "._a.png", "Thumbs.db":
        Path("photos", name).write_bytes(b"corrupt")
    status, output = run_cli("run subtract photos 1 -o results --output-suffix npy")
    assert status == 1
    assert output.splitlines() == [
        "2 of 3 file(s) written to results",
        f"opsrt: {Path('photos/b.png')}: is not a supported image file",
    ]
    assert list_files("results") == ["a.npy", "c.npy"]
    assert_array_equal(np.load("results/c.npy"), RGB[:2] - 1)


def test_several_files_share_the_remaining_inputs(run_cli):
    for name, value in ("a", 1), ("b", 2), ("offset", 10):
        np.save(name, [value])
    assert run_cli("run add a.npy b.npy offset.npy -o sums/")[0] == 0
    sums = {name: np.load(f"sums/{name}").item() for name in list_files("sums")}
    assert sums == {"a.npy": 11, "b.npy": 12}


def test_batch_overwrites_no_input_and_no_earlier_output(run_cli):
    Image.fromarray(RGB[:1]).save("in.bmp")
    status, output = run_cli("run add in.png 1 -o .")
    assert (status, "would overwrite" in output) == (1, True)
    assert_array_equal(Image.open("in.png"), RGB)
    status, output = run_cli("run identity in.png in.bmp -o out/ --output-suffix .npy")
    assert (status, "in.bmp: would overwrite" in output) == (1, True)
    assert_array_equal(np.load("out/in.npy"), RGB)


def test_progress_bar_on_a_terminal(run_cli, monkeypatch):
    Image.fromarray(RGB).save("other.png")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "2/2" in run_cli("run identity in.png other.png -o out/")[1]
