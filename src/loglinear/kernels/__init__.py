"""The foundations of all compiled code: the jit decorator, SIMD vectors, strings, a hash table and threads."""
