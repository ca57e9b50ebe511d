"""A finished run as a function from texts to predictions."""
