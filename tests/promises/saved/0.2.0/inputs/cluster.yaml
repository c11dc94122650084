# Two nodes, and four pods: one is bound, one fits anywhere, one preempts and one never fits.
apiVersion: v1
kind: Node
metadata: {name: a, labels: {topology.kubernetes.io/zone: east}, annotations: {kss.io/hourly-cost: "4"}}
status: {allocatable: {cpu: 16, memory: 64Gi, pods: 110, nvidia.com/gpu: 2}}
---
apiVersion: v1
kind: Node
metadata: {name: b, labels: {topology.kubernetes.io/zone: west}, annotations: {kss.io/hourly-cost: "4"}}
status: {allocatable: {cpu: 16, memory: 64Gi, pods: 110, nvidia.com/gpu: 2}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 100
---
apiVersion: v1
kind: Pod
metadata: {name: resident, annotations: {kss.io/duration: 10m}}
spec:
  nodeName: a
  containers: [{name: main, image: job, resources: {limits: {cpu: 1, nvidia.com/gpu: 1}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: small, annotations: {kss.io/duration: 10m}}
spec:
  containers: [{name: main, image: job, resources: {limits: {cpu: 1, nvidia.com/gpu: 1}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: pair, annotations: {kss.io/submit-time: 1m, kss.io/duration: 2m}}
spec:
  priorityClassName: urgent
  nodeSelector: {topology.kubernetes.io/zone: east}
  containers: [{name: main, image: job, resources: {limits: {cpu: 1, nvidia.com/gpu: 2}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: huge, annotations: {kss.io/duration: 1m}}
spec:
  containers: [{name: main, image: job, resources: {limits: {cpu: 1, nvidia.com/gpu: 8}}}]
