apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: dgx-0
      labels: {nvidia.com/gpu.product: Tesla-V100-SXM2-32GB}
    status: &node
      allocatable: {cpu: "128", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
  - apiVersion: v1
    kind: Node
    metadata:
      name: dgx-1
      labels: {nvidia.com/gpu.product: Tesla-V100-SXM2-32GB}
    status: *node
  - apiVersion: v1
    kind: Node
    metadata:
      name: dgx-2
      labels: {nvidia.com/gpu.product: Tesla-V100-SXM2-32GB}
    status: *node
  - apiVersion: v1
    kind: Node
    metadata:
      name: dgx-3
      labels: {nvidia.com/gpu.product: Tesla-V100-SXM2-32GB}
    status: *node
  - apiVersion: v1
    kind: Node
    metadata:
      name: dgx-4
      labels: {nvidia.com/gpu.product: Tesla-V100-SXM2-32GB}
    status: *node
  - apiVersion: v1
    kind: Node
    metadata:
      name: dgx-5
      labels: {nvidia.com/gpu.product: Tesla-V100-SXM2-32GB}
    status: *node
  - apiVersion: v1
    kind: Node
    metadata:
      name: dgx-6
      labels: {nvidia.com/gpu.product: Tesla-V100-SXM2-32GB}
    status: *node
  - apiVersion: v1
    kind: Node
    metadata:
      name: dgx-7
      labels: {nvidia.com/gpu.product: Tesla-V100-SXM2-32GB}
    status: *node
