apiVersion: kai.scheduler/v1alpha1
kind: Topology
metadata:
  name: fabric
  annotations: {kss.io/uplink-bandwidth: example.com/rack=25}
spec:
  levels: [{nodeLabel: example.com/rack}]
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: a0
      labels: {example.com/rack: a, nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
    status: &node
      allocatable: {cpu: "128", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: a1
      labels: {example.com/rack: a, nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
    status: *node
  - apiVersion: v1
    kind: Node
    metadata:
      name: b0
      labels: {example.com/rack: b, nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
    status: *node
  - apiVersion: v1
    kind: Node
    metadata:
      name: b1
      labels: {example.com/rack: b, nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
    status: *node
  - apiVersion: v1
    kind: Node
    metadata:
      name: b2
      labels: {example.com/rack: b, nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
    status: *node
  - apiVersion: v1
    kind: Node
    metadata:
      name: c0
      labels: {example.com/rack: c, nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
    status: *node
  - apiVersion: v1
    kind: Node
    metadata:
      name: c1
      labels: {example.com/rack: c, nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
    status: *node
  - apiVersion: v1
    kind: Node
    metadata:
      name: c2
      labels: {example.com/rack: c, nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
    status: *node
