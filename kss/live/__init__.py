"""Real clusters: reading one, and checking kss's decisions against its scheduler."""
