"""Running any subject: generating cases, reducing failures, and deciding statuses."""
