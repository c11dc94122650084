apiVersion: kss.io/v1alpha1
kind: Snapshot
metadata:
  name: kss
schemaVersion: 1
hasEnd: true
pods: 2
typicalPods:
- cpuMilli: 100
  gpus: 1
  gpuMilliEach: 1000
  gpuModels: ""
  weight: 1.0
---
apiVersion: v1
kind: Node
metadata:
  name: a
  labels: {}
spec: {}
status:
  capacity:
    cpu: "16"
    memory: 64Gi
    pods: "110"
  allocatable:
    cpu: "16"
    memory: 64Gi
    pods: "110"
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata:
  name: gpu.nvidia.com
spec:
  selectors:
  - cel:
      expression: device.driver == 'gpu.nvidia.com'
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata:
  name: a
spec:
  driver: gpu.nvidia.com
  nodeName: a
  pool:
    name: a
    generation: 1
    resourceSliceCount: 1
  devices:
  - name: gpu-0
    attributes:
      type:
        string: gpu
      productName:
        string: NVIDIA H100
  - name: gpu-1
    attributes:
      type:
        string: gpu
      productName:
        string: NVIDIA H100
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata:
  name: one-gpu
spec:
  spec:
    devices:
      requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.nvidia.com
---
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
resources:
  deviceClassMappings:
  - name: example.com/gpu
    deviceClassNames:
    - gpu.nvidia.com
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: any
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: team
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources:
    - example.com/gpu
    flavors:
    - name: any
      resources:
      - name: example.com/gpu
        nominalQuota: 1
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: team
spec:
  clusterQueue: team
---
apiVersion: batch/v1
kind: Job
metadata:
  name: first
  labels:
    kueue.x-k8s.io/queue-name: team
spec:
  suspend: true
  template:
    metadata:
      annotations:
        kss.io/duration: 1m
        kss.io/unread-hash: 396be22df9
    spec:
      restartPolicy: Never
      resourceClaims:
      - name: gpu
        resourceClaimTemplateName: one-gpu
      containers:
      - name: main
        image: job
        resources: {}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: second
  labels:
    kueue.x-k8s.io/queue-name: team
spec:
  suspend: true
  template:
    metadata:
      annotations:
        kss.io/duration: 1m
        kss.io/unread-hash: 396be22df9
    spec:
      restartPolicy: Never
      resourceClaims:
      - name: gpu
        resourceClaimTemplateName: one-gpu
      containers:
      - name: main
        image: job
        resources: {}
---
apiVersion: kss.io/v1alpha1
kind: PowerTable
metadata:
  name: power
spec:
  gpus:
    H100:
      idleWatts: 70
      fullWatts: 700
---
apiVersion: kss.io/v1alpha2
kind: NodeEvent
metadata:
  name: upgrade
spec:
  at: 90s
  action: cordon
  nodes:
  - a
  duration: 10s
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaim
metadata:
  name: first-0-gpu-kss
  namespace: default
spec:
  devices:
    requests:
    - name: gpu
      exactly:
        deviceClassName: gpu.nvidia.com
status:
  allocation:
    devices:
      results:
      - request: gpu
        driver: gpu.nvidia.com
        pool: a
        device: gpu-0
    nodeSelector:
      nodeSelectorTerms:
      - matchFields:
        - key: metadata.name
          operator: In
          values:
          - a
  reservedFor:
  - resource: pods
    name: first-0
---
apiVersion: v1
kind: Pod
metadata:
  name: first-0
  namespace: default
  labels:
    batch.kubernetes.io/job-name: first
    batch.kubernetes.io/controller-uid: 2a5d2be4-ecf1-5724-84b2-b88f7819e3a0
    job-name: first
    controller-uid: 2a5d2be4-ecf1-5724-84b2-b88f7819e3a0
  annotations:
    kss.io/duration: "60"
    alibabacloud.com/gpu-index: "0"
  ownerReferences:
  - apiVersion: batch/v1
    kind: Job
    name: first
    uid: 2a5d2be4-ecf1-5724-84b2-b88f7819e3a0
    controller: true
spec:
  containers:
  - name: main
    image: job
    resources: {}
  tolerations:
  - key: node.kubernetes.io/not-ready
    operator: Exists
    effect: NoExecute
    tolerationSeconds: 300
  - key: node.kubernetes.io/unreachable
    operator: Exists
    effect: NoExecute
    tolerationSeconds: 300
  resourceClaims:
  - name: gpu
    resourceClaimName: first-0-gpu-kss
  restartPolicy: Never
  nodeName: a
---
apiVersion: v1
kind: Pod
metadata:
  name: second-0
  namespace: default
  labels:
    batch.kubernetes.io/job-name: second
    batch.kubernetes.io/controller-uid: f5627cea-f50e-5aba-98ea-bd2b20688c95
    job-name: second
    controller-uid: f5627cea-f50e-5aba-98ea-bd2b20688c95
  annotations:
    kss.io/duration: "60"
  ownerReferences:
  - apiVersion: batch/v1
    kind: Job
    name: second
    uid: f5627cea-f50e-5aba-98ea-bd2b20688c95
    controller: true
spec:
  containers:
  - name: main
    image: job
    resources: {}
  tolerations:
  - key: node.kubernetes.io/not-ready
    operator: Exists
    effect: NoExecute
    tolerationSeconds: 300
  - key: node.kubernetes.io/unreachable
    operator: Exists
    effect: NoExecute
    tolerationSeconds: 300
  resourceClaims:
  - name: gpu
    resourceClaimTemplateName: one-gpu
  restartPolicy: Never
---
apiVersion: kss.io/v1alpha1
kind: SnapshotEnd
