"""Several tables as one: outcomes from another table, a file for each model, and long format."""
