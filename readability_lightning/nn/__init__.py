"""Backbones, batches and pooling: torch without Lightning."""
