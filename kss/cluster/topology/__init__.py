"""The cluster as a graph: domains above the nodes, and the wiring inside them."""
