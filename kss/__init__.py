"""A Kubernetes-faithful scheduler emulator for GPU clusters."""
