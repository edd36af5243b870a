"""The format-neutral document, and its renderers. Nothing here decides a verdict."""
