"""From a torch network to ONNX graphs, in float32 or int8. Exports and int8 probes use them."""
