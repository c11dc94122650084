"""Requests, replica autoscalers and node autoscalers, on the same clock and scheduler as every other run."""
