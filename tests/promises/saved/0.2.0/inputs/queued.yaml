# Two jobs behind a quota of one GPU, which they claim through DRA. The node is cordoned while the second runs.
apiVersion: v1
kind: Node
metadata: {name: a}
status: {allocatable: {cpu: 16, memory: 64Gi, pods: 110}}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.nvidia.com}
spec:
  selectors: [{cel: {expression: "device.driver == 'gpu.nvidia.com'"}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: a}
spec:
  driver: gpu.nvidia.com
  nodeName: a
  pool: {name: a, generation: 1, resourceSliceCount: 1}
  devices:
    - {name: gpu-0, attributes: {type: {string: gpu}, productName: {string: NVIDIA H100}}}
    - {name: gpu-1, attributes: {type: {string: gpu}, productName: {string: NVIDIA H100}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: one-gpu}
spec:
  spec:
    devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com}}]}
---
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
resources:
  deviceClassMappings: [{name: example.com/gpu, deviceClassNames: [gpu.nvidia.com]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: any}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: team}
spec:
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [example.com/gpu]
      flavors: [{name: any, resources: [{name: example.com/gpu, nominalQuota: 1}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: team}
spec: {clusterQueue: team}
---
apiVersion: batch/v1
kind: Job
metadata: {name: first, labels: {kueue.x-k8s.io/queue-name: team}}
spec:
  suspend: true
  template:
    metadata: {annotations: {kss.io/duration: 1m}}
    spec:
      restartPolicy: Never
      resourceClaims: [{name: gpu, resourceClaimTemplateName: one-gpu}]
      containers: [{name: main, image: job, resources: {claims: [{name: gpu}]}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: second, labels: {kueue.x-k8s.io/queue-name: team}}
spec:
  suspend: true
  template:
    metadata: {annotations: {kss.io/duration: 1m}}
    spec:
      restartPolicy: Never
      resourceClaims: [{name: gpu, resourceClaimTemplateName: one-gpu}]
      containers: [{name: main, image: job, resources: {claims: [{name: gpu}]}}]
---
apiVersion: kss.io/v1alpha1
kind: PowerTable
metadata: {name: power}
spec:
  gpus:
    H100: {idleWatts: 70, fullWatts: 700}
---
apiVersion: kss.io/v1alpha2
kind: NodeEvent
metadata: {name: upgrade}
spec: {at: 90s, action: cordon, nodes: [a], duration: 10s}
