"""The node layer: Karpenter and Cluster Autoscaler, which answer pods that the scheduler cannot place."""
