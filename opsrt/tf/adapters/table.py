"""The table of TensorFlow's operators."""

from opsrt.formats.importer.adapter_table import AdapterTable

TABLE = AdapterTable()
register = TABLE.register
