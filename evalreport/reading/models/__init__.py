"""A model's output: what its columns mean, and how they become scores and predicted classes."""
