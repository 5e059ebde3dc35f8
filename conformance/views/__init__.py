"""Ways to show a report. Each derives from the report alone, and keeps foreign text as text."""
