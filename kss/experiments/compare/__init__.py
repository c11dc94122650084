"""Several policies on the same input."""
