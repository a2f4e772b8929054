"""A recipe for each model: its parameters, which weights it has, and how they are found."""
