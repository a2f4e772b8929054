"""What all compiled code stands on: the jit decorator, vectors, string tables and threads."""
