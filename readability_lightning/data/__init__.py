"""Reading tables, splitting them into folds, and turning text into tokens. No torch."""
