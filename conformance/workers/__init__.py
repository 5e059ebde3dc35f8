"""Running a backend in processes that can hang or die."""
