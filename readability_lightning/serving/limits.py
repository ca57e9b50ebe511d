"""What the server refuses. docs/serving.md lists the same numbers."""

MOST_BYTES = 2 * 10**6
"""In a request's body."""
MOST_ROWS = 1000
"""Texts or records in a request."""
MOST_EXPLAINED = 30_000
"""Characters of a text to explain, which takes up to 18 times as long as a score."""
MOST_UNPACKED = 20 * 10**6
"""Bytes in a Word or OpenDocument file, which is an archive."""
MOST_WAITING = 8 * 10**6
"""Bytes of the requests that wait for the model."""
LEAST_BYTES = 2000
"""A smaller request counts as this many, which also limits their number."""
BATCH_BYTES = 200_000
"""Waiting requests are scored together up to this size."""
MOST_CONNECTIONS = 512
BODY_SECONDS = 30
"""For a request's body to arrive."""
