"""What every layer shares: errors, settings, the corpus, target types and the task contract."""
