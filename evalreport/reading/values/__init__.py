"""What a single cell holds: a number, a vector, a class label or a date."""
