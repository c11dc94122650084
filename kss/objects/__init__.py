"""Kubernetes objects, and what scheduling derives from them."""
