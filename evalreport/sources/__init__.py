"""Where rows come from: files, folders, pipes and tables."""
