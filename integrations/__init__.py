"""Our buffers inside other tools."""
