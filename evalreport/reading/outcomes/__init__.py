"""The true outcome: its column, whether it holds amounts or classes, and which classes."""
