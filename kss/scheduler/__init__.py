"""Profiles, the queue, and the scheduling and binding cycles."""
