# Hand-written, as a user would. hack/record_workloads.py shows what a real cluster makes of it.
apiVersion: v1
kind: Namespace
metadata: {name: limited}
---
apiVersion: v1
kind: LimitRange
metadata: {name: defaults, namespace: limited}
spec:
  limits:
  - {type: Container, defaultRequest: {cpu: 250m}, default: {cpu: 2}, max: {memory: 4Gi}, min: {ephemeral-storage: 1Mi}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: usual}, value: 10, globalDefault: true}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: polite}, value: 1e3, preemptionPolicy: Never}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: sandbox
overhead: {podFixed: {cpu: 100m, memory: 64Mi}}
scheduling:
  nodeSelector: {pool: gpu}
  tolerations: [{key: sandbox, operator: Exists}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: standard, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: example.com/disk
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: v1
kind: Node
metadata: {name: plain, labels: {pool: gpu, role: }}
status: {capacity: {cpu: 64, memory: 256Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata: {name: cordoned, labels: {pool: gpu}}
spec: {unschedulable: yes, taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]}
status: {capacity: {cpu: 64, memory: 256Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata: {name: tainted, labels: {pool: gpu}}
spec: {taints: [{key: dedicated, effect: NoSchedule}]}
status: {capacity: {cpu: 64, memory: 256Gi, pods: 110}}
---
apiVersion: v1
kind: Node
metadata: {name: other, labels: {pool: cpu}}
status: {capacity: {cpu: 64, memory: 256Gi, pods: 110}}
---
apiVersion: v1
kind: Pod
metadata: {name: bare, namespace: limited, labels: {app: bare, tenant: a}}
spec:
  runtimeClassName: sandbox
  priorityClassName: polite
  hostNetwork: true
  tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}]
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: pool, labelSelector: {}, matchLabelKeys: [app, absent], mismatchLabelKeys: [tenant]}
  initContainers: [{name: setup, image: app}]
  containers:
  - {name: main, image: app, ports: [{containerPort: 8080}], resources: {limits: {memory: 129e6}}}
  - {name: helper, image: app}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: pool
        whenUnsatisfiable: DoNotSchedule
        labelSelector: {matchLabels: {app: web}}
        matchLabelKeys: [pod-template-hash]
      containers: [{name: main, image: app, resources: {limits: {cpu: 0.5}}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  ordinals: {start: 5}
  podManagementPolicy: Parallel
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: main, image: app}]}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      hostNetwork: true
      priorityClassName: system-node-critical
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [gpu]}]}]
      containers: [{name: main, image: app}]
---
apiVersion: v1
kind: ReplicationController
metadata: {name: legacy}
spec:
  template:
    metadata: {labels: {app: legacy}}
    spec: {containers: [{name: main, image: app}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: shards}
spec:
  parallelism: 5
  completions: 2
  completionMode: Indexed
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: app}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: held}
spec:
  suspend: true
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: app}]}}
