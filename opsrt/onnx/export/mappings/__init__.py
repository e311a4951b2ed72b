"""The ONNX mappings of the built-in ops. Importing this package registers them."""

from opsrt.onnx.export.mappings import image, networks, selection, strings

__all__ = ["image", "networks", "selection", "strings"]
