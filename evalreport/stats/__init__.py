"""Pure NumPy: histograms, estimates and intervals. Nothing here knows a file or an option."""
