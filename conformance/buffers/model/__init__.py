"""What a buffer was fed, and what follows from that. Judges only read it."""
