"""A grid of runs, in parallel and resumable."""
