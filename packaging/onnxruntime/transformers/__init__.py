"""Of ONNX Runtime's tools for transformers, only the helper that programs import in order to run models."""
