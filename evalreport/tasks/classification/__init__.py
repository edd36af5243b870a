"""What binary and multiclass tasks share. It is no task itself."""
