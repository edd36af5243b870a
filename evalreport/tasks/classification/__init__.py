"""What the tasks with classes or tags share. It is no task itself."""
