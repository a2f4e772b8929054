"""Features written in CRF++'s template language."""
