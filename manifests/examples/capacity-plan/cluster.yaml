apiVersion: v1
kind: Node
metadata:
  name: gpu-a1
  labels: {kubernetes.io/hostname: gpu-a1, topology.kubernetes.io/zone: a}
status:
  allocatable: {cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-a2
  labels: {kubernetes.io/hostname: gpu-a2, topology.kubernetes.io/zone: a}
status:
  allocatable: {cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8}
---
apiVersion: v1
kind: Node
metadata:
  name: gpu-b1
  labels: {kubernetes.io/hostname: gpu-b1, topology.kubernetes.io/zone: b}
status:
  allocatable: {cpu: 64, memory: 512Gi, pods: 110, nvidia.com/gpu: 8}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: monitor}
spec:
  selector: {matchLabels: {app: monitor}}
  template:
    metadata: {labels: {app: monitor}}
    spec:
      containers:
        - name: main
          image: monitor
          resources: {limits: {cpu: 2, memory: 4Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: serve}
spec:
  replicas: 12
  selector: {matchLabels: {app: serve}}
  template:
    metadata: {labels: {app: serve}}
    spec:
      containers:
        - name: main
          image: serve
          resources: {limits: {cpu: 6, memory: 32Gi, nvidia.com/gpu: 1}}
