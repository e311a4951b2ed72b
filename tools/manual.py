"""An MkDocs hook that adds the generated pages: the home page, the op reference and the gallery."""

import inspect
import io
import re
from itertools import groupby
from pathlib import Path

import numpy as np
from mkdocs.structure.files import File
from PIL import Image, ImageDraw
from skimage import data

import opsrt
import opsrt.onnx.adapters
import opsrt.tf.adapters
from opsrt import ops
from opsrt.testing.export import is_exportable

ROOT = Path(__file__).parent.parent
ADAPTER_TABLES = {"ONNX": opsrt.onnx.adapters.TABLE, "TensorFlow": opsrt.tf.adapters.TABLE}

# The arguments of each op in the gallery; the variables are those of `make_gallery_variables`.
GALLERY = {
    "rgb_to_yuv rgb_to_yiq rgb_to_hsv rgb_to_grs yuv_to_rgb yiq_to_rgb hsv_to_rgb": "unit",
    "adjust_contrast adjust_contrast_v2 adjust_saturation": "unit, 0.4",
    "adjust_hue": "unit, 0.3",
    "image_resize resize_bilinear resize_bicubic": "rgb, (40, 64)",
    "resize_area resize_nearest_neighbor": "rgb, (40, 64)",
    "pil_resize": "rgb, (40, 64), method='lanczos'",
    "center_crop": "rgb, 128",
    "crop": "rgb, (20, 50), 128",
    "crop_and_resize": "rgb[None], [[0, 0.2, 0.5, 0.7]], [0], (128, 128)",
    "draw_bounding_boxes": "unit[None], np.float32([[[0.1, 0.3, 0.4, 0.6]]])",
    "derivative sobel scharr box3x3 gaussian3x3 gaussian5x5 median3x3 erode dilate": "gray",
    "non_maxima_suppression3x3 equalize_histogram integral_image": "gray",
    "gaussian_blur": "rgb, sigma=3",
    "box_blur median_blur": "rgb, size=11",
    "bilateral_filter": "rgb, sigma_color=80, sigma_space=4",
    "non_linear_filter": "gray, size=5, mask='disk'",
    "convolution": "gray, [[-2, -1, 0], [-1, 1, 1], [0, 1, 2]]",
    "magnitude phase": "*ops.sobel(gray)",
    "threshold": "gray, 128",
    "otsu_threshold": "gray",
    "adaptive_threshold": "gray, size=15, offset=6",
    "connected_components": "gray > 160",
    "table_lookup": "gray, np.uint8(np.arange(256) & 192)",
    "absolute_difference": "gray, gray[:, ::-1]",
    "accumulate_weighted": "gray, gray[:, ::-1], 0.5",
    "accumulate accumulate_squared": "gray, np.int16(gray[:, ::-1])",
    "canny": "gray, 150, 400",
    "harris_corners": "gray",
    "fast_corners": "gray, threshold=60",
    "optical_flow_lucas_kanade": "gray, rotated, corners",
    "hog_descriptor": "gray",
    "hog_detect": "ops.hog_descriptor(gray), face_weights, threshold=6",
    "gaussian_pyramid laplacian_pyramid": "gray, 3",
    "warp_affine": "rgb, [[0.9, 0.3, -20], [-0.3, 0.9, 50]]",
    "warp_perspective": "rgb, [[1, 0, 0], [0, 1, 0], [0.002, 0, 0.7]]",
    "remap": "rgb, x + 5 * np.sin(y / 9), y",
}


def format_op_entry(op):
    prose, marker, example = inspect.getdoc(op).partition(">>>")
    lines = [f"### {op.name}", prose.replace("``", "`"), f"```pycon\n{marker}{example}\n```"]
    lines.append("\n".join(f"- `{slot}`" for slot in op.slots))
    facts = {"Gradients": op.gradients, "Aliases": op.aliases}
    facts |= {
        f"{title} nodes": table.list_node_types(op.name) for title, table in ADAPTER_TABLES.items()
    }
    sentences = [
        f"{title}: {', '.join(f'`{x}`' for x in items)}." for title, items in facts.items() if items
    ]
    sentences += ["Can be fused."] * op.jit + ["Exports to ONNX."] * is_exportable(op)
    return "\n\n".join([*lines, " ".join(sentences)])


def format_reference():
    sorted_ops = sorted(map(opsrt.get, opsrt.names()), key=lambda op: op.__module__)
    parts = ["# Op reference", "Every op also takes `out=`."]
    for module, members in groupby(sorted_ops, lambda op: op.__module__):
        parts.append(f"## {module.removeprefix('opsrt.ops.').replace('.', ': ').replace('_', ' ')}")
        parts += map(format_op_entry, members)
    return "\n\n".join(parts)


def make_gallery_variables():
    rgb = data.astronaut()[::2, ::2]
    y, x = np.indices(rgb.shape[:2], np.float32)
    gray = ops.rgb_to_grs(rgb)[..., 0]
    face = ops.hog_descriptor(gray[32:96, 80:144])
    return {
        "np": np,
        "ops": ops,
        "rgb": rgb,
        "unit": rgb / np.float32(255),
        "gray": gray,
        "x": x,
        "y": y,
        "rotated": ops.warp_affine(gray, [[1, 0.06, -8], [-0.06, 1, 8]]),
        "corners": ops.fast_corners(gray, threshold=60)[0],
        "face_weights": face - face.mean(),
    }


def draw_over_photograph(variables, shape, coordinates):
    """Return the photograph with the `ImageDraw` method `shape` drawn at each of `coordinates`."""
    picture = Image.fromarray(variables["rgb"])
    color = {"fill" if shape == "line" else "outline": "lime"}
    for row in coordinates.tolist():
        getattr(ImageDraw.Draw(picture), shape)(row, **color)
    return np.asarray(picture)


def draw_orientations(descriptor, cell_size=16):
    """Return a picture with a line along the edge direction of each bin of `descriptor`."""
    cells = descriptor[:, :, 0, 0]
    picture = Image.new("L", (cells.shape[1] * cell_size, cells.shape[0] * cell_size))
    for index in cells.argsort(None):
        row, column, bin_index = np.unravel_index(index, cells.shape)
        angle = np.pi * (bin_index + 0.5) / cells.shape[2]
        center, arm = np.add([column, row], 0.5), np.array([-np.sin(angle), np.cos(angle)]) / 2
        ends = cell_size * np.concatenate([center - arm, center + arm])
        ImageDraw.Draw(picture).line(ends.tolist(), int(255 * cells.flat[index] / cells.max()))
    return np.asarray(picture)


def visualize_result(name, result, variables):
    """Return the `result` of the op `name` as an image, or as a tuple of images."""
    match name:
        case "harris_corners" | "fast_corners":
            squares = np.hstack([result[0] - 1, result[0] + 1])
            return draw_over_photograph(variables, "rectangle", squares)
        case "hog_detect":
            return draw_over_photograph(variables, "rectangle", result.boxes[:, [1, 0, 3, 2]])
        case "optical_flow_lucas_kanade":
            tracks = np.hstack([variables["corners"], result.points])[result.found]
            return draw_over_photograph(variables, "line", tracks)
        case "hog_descriptor":
            return draw_orientations(result)
        case "otsu_threshold":
            return np.float32(variables["gray"] > result)
        case "connected_components":
            colors = np.random.default_rng(0).integers(64, 256, (result.count + 1, 3), "uint8")
            return colors[result.labels] * (result.labels[..., None] > 0)
    return result


def render_pngs(name, result, variables):
    """Yield a PNG file for each output in the `result` of the op `name`."""
    result = visualize_result(name, result, variables)
    for array in result if isinstance(result, tuple) else [result]:
        if array.dtype != np.uint8 and not 0 <= array.min() <= array.max() <= 1:
            array = (array - float(array.min())) / np.ptp(array.astype(float))
        file = io.BytesIO()
        Image.fromarray(ops.convert_image_dtype(array, "uint8").squeeze()).save(file, "png")
        yield file.getvalue()


def build_gallery_files():
    """Return the contents of the gallery page and of its images, by path."""
    variables, files = make_gallery_variables(), {}
    parts = [
        "# Gallery",
        "Each image op on NASA's portrait of Eileen Collins, as scikit-image ships it. `rgb` and "
        "`gray` are uint8, and `unit` is float32. Results outside 0 to 1 are rescaled for display. "
        "`corners` are the FAST corners of `gray`, `rotated` is `gray` turned by 3 degrees, and "
        "`face_weights` is the HOG descriptor of the face, less its mean.",
    ]
    for names, arguments in GALLERY.items():
        for name in names.split():
            call = f"ops.{name}({arguments})"
            pngs = enumerate(render_pngs(name, eval(call, variables), variables))
            images = {f"pictures/{name}{index}.png": png for index, png in pngs}
            parts += f"## {name}", f"`{call}`", " ".join(f"![{name}]({path})" for path in images)
            files |= images
    return files | {"gallery.md": "\n\n".join(parts)}


def on_files(files, config):
    """Add the generated pages to `files`. MkDocs calls this hook by its name."""
    home = re.sub(r"\]\(docs/", "](", (ROOT / "README.md").read_text(encoding="utf-8"))
    pages = {"index.md": home, "reference.md": format_reference(), **build_gallery_files()}
    pages["changelog.md"] = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    for path, content in pages.items():
        files.append(File.generated(config, path, content=content))
