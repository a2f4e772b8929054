"""What each command does, as a function of files and of the dataclasses in `loglinear.tasks.options`."""
