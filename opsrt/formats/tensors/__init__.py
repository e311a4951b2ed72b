"""The tensor reading and writing that ONNX and TensorFlow share."""
