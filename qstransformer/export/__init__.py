"""A saved model and its ONNX graph."""
