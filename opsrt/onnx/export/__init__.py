"""Exports graphs as models of standard ONNX operators."""
