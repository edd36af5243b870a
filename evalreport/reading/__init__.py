"""From a file or table to typed rows, with a note for everything that was assumed."""
