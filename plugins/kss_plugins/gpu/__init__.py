"""GPU sharing and packing."""
