apiVersion: kss.io/v1alpha1
kind: Snapshot
metadata:
  name: kss
schemaVersion: 1
hasEnd: true
pods: 3
typicalPods:
- cpuMilli: 1000
  gpus: 1
  gpuMilliEach: 1000
  gpuModels: ""
  weight: 0.5
- cpuMilli: 1000
  gpus: 8
  gpuMilliEach: 1000
  gpuModels: ""
  weight: 0.25
- cpuMilli: 1000
  gpus: 2
  gpuMilliEach: 1000
  gpuModels: ""
  weight: 0.25
---
apiVersion: v1
kind: Node
metadata:
  name: a
  labels:
    topology.kubernetes.io/zone: east
  annotations:
    kss.io/hourly-cost: "4.0"
spec: {}
status:
  capacity:
    nvidia.com/gpu: "2"
    cpu: "16"
    memory: 64Gi
    pods: "110"
  allocatable:
    nvidia.com/gpu: "2"
    cpu: "16"
    memory: 64Gi
    pods: "110"
---
apiVersion: v1
kind: Node
metadata:
  name: b
  labels:
    topology.kubernetes.io/zone: west
  annotations:
    kss.io/hourly-cost: "4.0"
spec: {}
status:
  capacity:
    nvidia.com/gpu: "2"
    cpu: "16"
    memory: 64Gi
    pods: "110"
  allocatable:
    nvidia.com/gpu: "2"
    cpu: "16"
    memory: 64Gi
    pods: "110"
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: urgent
value: 100
---
apiVersion: v1
kind: Pod
metadata:
  name: small
  namespace: default
  annotations:
    kss.io/duration: "600"
    alibabacloud.com/gpu-index: "0"
spec:
  containers:
  - name: main
    image: job
    resources:
      limits:
        cpu: "1"
        nvidia.com/gpu: "1"
  tolerations:
  - key: node.kubernetes.io/not-ready
    operator: Exists
    effect: NoExecute
    tolerationSeconds: 300
  - key: node.kubernetes.io/unreachable
    operator: Exists
    effect: NoExecute
    tolerationSeconds: 300
  nodeName: b
---
apiVersion: v1
kind: Pod
metadata:
  name: pair
  namespace: default
  annotations:
    kss.io/submit-time: "60"
    kss.io/duration: "120"
    alibabacloud.com/gpu-index: 0-1
spec:
  containers:
  - name: main
    image: job
    resources:
      limits:
        cpu: "1"
        nvidia.com/gpu: "2"
  nodeSelector:
    topology.kubernetes.io/zone: east
  tolerations:
  - key: node.kubernetes.io/not-ready
    operator: Exists
    effect: NoExecute
    tolerationSeconds: 300
  - key: node.kubernetes.io/unreachable
    operator: Exists
    effect: NoExecute
    tolerationSeconds: 300
  priority: 100
  priorityClassName: urgent
  preemptionPolicy: PreemptLowerPriority
  nodeName: a
---
apiVersion: v1
kind: Pod
metadata:
  name: huge
  namespace: default
  annotations:
    kss.io/duration: "60"
spec:
  containers:
  - name: main
    image: job
    resources:
      limits:
        cpu: "1"
        nvidia.com/gpu: "8"
  tolerations:
  - key: node.kubernetes.io/not-ready
    operator: Exists
    effect: NoExecute
    tolerationSeconds: 300
  - key: node.kubernetes.io/unreachable
    operator: Exists
    effect: NoExecute
    tolerationSeconds: 300
---
apiVersion: kss.io/v1alpha1
kind: SnapshotEnd
