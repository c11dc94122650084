"""The mutable state of a run: nodes, the pods on them, and the time."""
