# Holds booted nodes for real replicas to preempt. At a priority under -10, Cluster Autoscaler would add none for it.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: headroom}
value: -1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: headroom
  annotations: {kss.io/when: headroom=pause-pods}
spec:
  replicas: 8
  selector:
    matchLabels: {app: headroom}
  template:
    metadata:
      labels: {app: headroom}
    spec:
      priorityClassName: headroom
      containers:
        - name: pause
          image: registry.k8s.io/pause:3.10
          resources:
            requests: {cpu: 2, memory: 8Gi}
            limits: {nvidia.com/gpu: 1}
