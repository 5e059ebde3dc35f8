"""What a subject is written with."""
