"""The manifests that `kss autoscale` reads: those of the real autoscalers, and our own for what they cannot say."""
