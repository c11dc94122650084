"""Capacity planning: what more fits, how many nodes are needed, and what a loss would do."""
