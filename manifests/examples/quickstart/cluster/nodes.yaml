apiVersion: v1
kind: Node
metadata:
  name: a100-0
  labels:
    kubernetes.io/hostname: a100-0
    nvidia.com/gpu.product: A100
status:
  allocatable: {cpu: 96, memory: 768Gi, nvidia.com/gpu: 8, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: t4-0
  labels:
    kubernetes.io/hostname: t4-0
    nvidia.com/gpu.product: T4
status:
  allocatable: {cpu: 32, memory: 128Gi, nvidia.com/gpu: 2, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: t4-1
  labels:
    kubernetes.io/hostname: t4-1
    nvidia.com/gpu.product: T4
status:
  allocatable: {cpu: 32, memory: 128Gi, nvidia.com/gpu: 2, pods: 110}
