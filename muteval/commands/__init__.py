"""The commands of `muteval`, one to a file."""
