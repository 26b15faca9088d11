"""Statistical routines on plain arrays."""
