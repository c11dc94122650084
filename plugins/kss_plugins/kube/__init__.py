"""The plugins of kube-scheduler."""
