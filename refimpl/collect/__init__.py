"""The reference for the COLLECT rules."""
