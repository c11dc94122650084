"""Gangs, queues and topology."""
