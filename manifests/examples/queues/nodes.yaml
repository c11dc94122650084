apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-0
      labels: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
    status: &node
      allocatable: {cpu: "128", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-1
      labels: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
    status: *node
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-2
      labels: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
    status: *node
  - apiVersion: v1
    kind: Node
    metadata:
      name: node-3
      labels: {nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
    status: *node
