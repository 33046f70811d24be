"""Scoring, search and dedupe on ONNX Runtime, without torch or transformers."""
