"""The click commands: their arguments, options and help text."""
