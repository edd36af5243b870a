"""Running the notebook, and the starter project."""
