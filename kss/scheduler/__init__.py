"""The queue, and the scheduling and binding cycles."""
