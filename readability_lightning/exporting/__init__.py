"""Networks as ONNX graphs, their quantisation, and the model card."""
