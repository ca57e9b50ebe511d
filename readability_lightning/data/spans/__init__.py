"""Tables of typed spans: reading them, and finding each span in its essay."""
