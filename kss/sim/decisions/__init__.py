"""Decision records: what a run did and why, as JSON Lines."""
