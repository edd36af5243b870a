"""One question a module. Each turns summaries into a part of the result."""
