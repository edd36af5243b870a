"""Pure NumPy: tallies, estimates and intervals. Nothing here knows a file or an option."""
