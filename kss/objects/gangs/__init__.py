"""Gangs: the objects that declare them, the workloads that imply them, and the one form that both become."""
