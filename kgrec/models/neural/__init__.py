"""The neural recommenders. PyTorch trains them and ONNX Runtime serves them, so only training imports torch."""
