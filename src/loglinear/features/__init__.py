"""What users bring (dicts, templates, tables, text, functions), turned into ids and values."""
