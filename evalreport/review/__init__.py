"""Puts the parts together: from a source to a result, and from a result to a document."""
