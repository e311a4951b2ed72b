"""What the ONNX and TensorFlow formats share: tensor records and the graph importer."""
