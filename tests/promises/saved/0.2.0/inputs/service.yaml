# One of each kind that `kss autoscale` adds.
apiVersion: kss.io/v1alpha1
kind: Simulation
metadata: {name: sample}
spec: {duration: 2m, options: {size: [only]}}
---
apiVersion: kss.io/v1alpha1
kind: InstanceCatalog
metadata: {name: cloud}
spec:
  instanceTypes:
    - {name: small, capacity: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}, hourlyCost: 3, bootTime: 20s}
---
apiVersion: kss.io/v1alpha1
kind: ClusterAutoscaler
metadata: {name: nodes}
spec:
  nodeGroups: [{name: gpus, instanceType: small, minSize: 1, maxSize: 1}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: model}
spec:
  replicas: 1
  selector: {matchLabels: {app: model}}
  template:
    metadata: {labels: {app: model}}
    spec:
      containers: [{name: main, image: server, resources: {limits: {cpu: 1, nvidia.com/gpu: 1}}}]
---
apiVersion: kss.io/v1alpha1
kind: ServiceModel
metadata: {name: model}
spec:
  replica: {serviceTime: 100ms}
  slo: {latency: 1s}
---
apiVersion: kss.io/v1alpha1
kind: Traffic
metadata: {name: users}
spec:
  service: model
  tenants: {web: 1}
  load: {steady: {rate: 2}}
---
apiVersion: kss.io/v1alpha1
kind: ReplicaScaler
metadata: {name: model}
spec: {scaleTargetRef: {name: model}, plugin: Kalman, minReplicas: 1, maxReplicas: 1}
