"""Experiments on a filled cluster: descheduling, inflation and a new workload."""
