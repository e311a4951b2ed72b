"""The table of ONNX's operators."""

from opsrt.formats.importer.adapter_table import AdapterTable

TABLE = AdapterTable()
register = TABLE.register
