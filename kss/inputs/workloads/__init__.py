"""Workloads to pods, as their controllers would make them."""
