"""The runs: filling a cluster, replaying a trace, and what they record."""
