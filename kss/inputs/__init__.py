"""Files to objects: YAML, JSON and traces in, a scenario out."""
