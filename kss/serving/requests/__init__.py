"""The request layer: arrivals, admission, the queue in front of the replicas, and what became of each request."""
