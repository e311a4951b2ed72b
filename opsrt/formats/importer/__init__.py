"""The graph importer that ONNX and TensorFlow share.

Only ``tracing`` depends on how traced values and graphs are implemented.
"""
