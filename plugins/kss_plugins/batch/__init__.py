"""Batch policies."""
