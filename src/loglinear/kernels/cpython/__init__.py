"""Compiled code that touches raw Python objects, through CPython's stable interface."""
