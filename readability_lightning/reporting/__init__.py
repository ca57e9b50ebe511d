"""Self-contained HTML pages: the report on runs, and explained scores."""
