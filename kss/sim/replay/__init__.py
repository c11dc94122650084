"""Arrivals and departures in virtual time."""
