apiVersion: v1
kind: Node
metadata:
  name: gpu-new
  labels: {kubernetes.io/hostname: gpu-new, topology.kubernetes.io/zone: b}
  annotations: {kss.io/hourly-cost: "32"}
status:
  allocatable: {cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8}
