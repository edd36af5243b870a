"""One reader for each format. `recognition.open_reader` picks among them by a file's content."""
