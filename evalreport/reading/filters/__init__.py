"""--where: which rows a rule keeps."""
