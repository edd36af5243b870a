"""Errors, wording and file handling that every layer uses."""
