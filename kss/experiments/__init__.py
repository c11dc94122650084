"""Many runs at once: comparisons and sweeps."""
