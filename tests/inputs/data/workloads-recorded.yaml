apiVersion: v1
items:
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T10:41:01Z"
    labels:
      pool: gpu
    name: cordoned
    resourceVersion: "182"
    uid: e477da20-95c8-46a7-bc03-11310abfd0b6
  spec:
    taints:
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
    unschedulable: true
  status:
    allocatable:
      cpu: "64"
      memory: 256Gi
      pods: "110"
    capacity:
      cpu: "64"
      memory: 256Gi
      pods: "110"
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T10:41:01Z"
    labels:
      pool: cpu
    name: other
    resourceVersion: "186"
    uid: 2480f83f-6aa4-40b8-b9d4-5afc4e9dfa95
  spec: {}
  status:
    allocatable:
      cpu: "64"
      memory: 256Gi
      pods: "110"
    capacity:
      cpu: "64"
      memory: 256Gi
      pods: "110"
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T10:41:01Z"
    labels:
      pool: gpu
      role: ""
    name: plain
    resourceVersion: "181"
    uid: c586b28b-5dba-4abb-ac57-06f0b79b99d6
  spec: {}
  status:
    allocatable:
      cpu: "64"
      memory: 256Gi
      pods: "110"
    capacity:
      cpu: "64"
      memory: 256Gi
      pods: "110"
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    creationTimestamp: "2026-12-25T10:41:01Z"
    labels:
      pool: gpu
    name: tainted
    resourceVersion: "184"
    uid: fe6579c9-f690-4265-9bb0-ec85bf2a93e0
  spec:
    taints:
    - effect: NoSchedule
      key: dedicated
  status:
    allocatable:
      cpu: "64"
      memory: 256Gi
      pods: "110"
    capacity:
      cpu: "64"
      memory: 256Gi
      pods: "110"
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    annotations:
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-25T10:41:02Z"
    generation: 1
    name: web
    namespace: default
    resourceVersion: "227"
    uid: a669b1eb-db17-4c0d-aaa8-6d1f8760a48d
  spec:
    progressDeadlineSeconds: 600
    replicas: 2
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: web
    strategy:
      rollingUpdate:
        maxSurge: 25%
        maxUnavailable: 25%
      type: RollingUpdate
    template:
      metadata:
        labels:
          app: web
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: main
          resources:
            limits:
              cpu: 500m
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
        topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app: web
          matchLabelKeys:
          - pod-template-hash
          maxSkew: 1
          topologyKey: pool
          whenUnsatisfiable: DoNotSchedule
  status:
    conditions:
    - lastTransitionTime: "2026-12-25T10:41:02Z"
      lastUpdateTime: "2026-12-25T10:41:02Z"
      message: Deployment does not have minimum availability.
      reason: MinimumReplicasUnavailable
      status: "False"
      type: Available
    - lastTransitionTime: "2026-12-25T10:41:02Z"
      lastUpdateTime: "2026-12-25T10:41:02Z"
      message: ReplicaSet "web-69dc84846f" is progressing.
      reason: ReplicaSetUpdated
      status: "True"
      type: Progressing
    observedGeneration: 1
    replicas: 2
    unavailableReplicas: 2
    updatedReplicas: 2
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    annotations:
      deployment.kubernetes.io/desired-replicas: "2"
      deployment.kubernetes.io/max-replicas: "3"
      deployment.kubernetes.io/revision: "1"
    creationTimestamp: "2026-12-25T10:41:02Z"
    generation: 1
    labels:
      app: web
      pod-template-hash: 69dc84846f
    name: web-69dc84846f
    namespace: default
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: Deployment
      name: web
      uid: a669b1eb-db17-4c0d-aaa8-6d1f8760a48d
    resourceVersion: "224"
    uid: 2b60aca5-2865-4f8e-9723-19e7cd177787
  spec:
    replicas: 2
    selector:
      matchLabels:
        app: web
        pod-template-hash: 69dc84846f
    template:
      metadata:
        labels:
          app: web
          pod-template-hash: 69dc84846f
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: main
          resources:
            limits:
              cpu: 500m
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
        topologySpreadConstraints:
        - labelSelector:
            matchLabels:
              app: web
          matchLabelKeys:
          - pod-template-hash
          maxSkew: 1
          topologyKey: pool
          whenUnsatisfiable: DoNotSchedule
  status:
    fullyLabeledReplicas: 2
    observedGeneration: 1
    replicas: 2
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    creationTimestamp: "2026-12-25T10:41:02Z"
    generation: 1
    name: db
    namespace: default
    resourceVersion: "236"
    uid: 90283dcc-18b1-472e-a009-110be54890e3
  spec:
    ordinals:
      start: 5
    persistentVolumeClaimRetentionPolicy:
      whenDeleted: Retain
      whenScaled: Retain
    podManagementPolicy: Parallel
    replicas: 2
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: db
    serviceName: ""
    template:
      metadata:
        labels:
          app: db
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
    updateStrategy:
      rollingUpdate:
        partition: 0
      type: RollingUpdate
    volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: data
      spec:
        accessModes:
        - ReadWriteOnce
        resources:
          requests:
            storage: 1Gi
        volumeMode: Filesystem
      status:
        phase: Pending
  status:
    availableReplicas: 0
    collisionCount: 0
    currentReplicas: 2
    currentRevision: db-86c6454479
    observedGeneration: 1
    replicas: 2
    updateRevision: db-86c6454479
    updatedReplicas: 2
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    annotations:
      deprecated.daemonset.template.generation: "1"
    creationTimestamp: "2026-12-25T10:41:02Z"
    generation: 1
    name: agent
    namespace: default
    resourceVersion: "244"
    uid: 1a0ace00-fbaf-40c5-9ed0-3e11e35ee7bb
  spec:
    revisionHistoryLimit: 10
    selector:
      matchLabels:
        app: agent
    template:
      metadata:
        labels:
          app: agent
      spec:
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions:
                - key: pool
                  operator: In
                  values:
                  - gpu
        containers:
        - image: app
          imagePullPolicy: Always
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        hostNetwork: true
        priorityClassName: system-node-critical
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
    updateStrategy:
      rollingUpdate:
        maxSurge: 0
        maxUnavailable: 1
      type: RollingUpdate
  status:
    currentNumberScheduled: 2
    desiredNumberScheduled: 2
    numberMisscheduled: 0
    numberReady: 0
    numberUnavailable: 2
    observedGeneration: 1
    updatedNumberScheduled: 2
- apiVersion: v1
  kind: ReplicationController
  metadata:
    creationTimestamp: "2026-12-25T10:41:02Z"
    generation: 1
    labels:
      app: legacy
    name: legacy
    namespace: default
    resourceVersion: "249"
    uid: 74c28c0a-a76c-43cc-8ab5-7e3e7a4b152e
  spec:
    replicas: 1
    selector:
      app: legacy
    template:
      metadata:
        labels:
          app: legacy
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Always
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    fullyLabeledReplicas: 1
    observedGeneration: 1
    replicas: 1
- apiVersion: batch/v1
  kind: Job
  metadata:
    creationTimestamp: "2026-12-25T10:41:02Z"
    generation: 1
    labels:
      batch.kubernetes.io/controller-uid: 3be257ce-9852-47aa-9861-29906f1ea8b0
      batch.kubernetes.io/job-name: held
      controller-uid: 3be257ce-9852-47aa-9861-29906f1ea8b0
      job-name: held
    name: held
    namespace: default
    resourceVersion: "255"
    uid: 3be257ce-9852-47aa-9861-29906f1ea8b0
  spec:
    backoffLimit: 6
    completionMode: NonIndexed
    completions: 1
    manualSelector: false
    parallelism: 1
    podReplacementPolicy: TerminatingOrFailed
    selector:
      matchLabels:
        batch.kubernetes.io/controller-uid: 3be257ce-9852-47aa-9861-29906f1ea8b0
    suspend: true
    template:
      metadata:
        labels:
          batch.kubernetes.io/controller-uid: 3be257ce-9852-47aa-9861-29906f1ea8b0
          batch.kubernetes.io/job-name: held
          controller-uid: 3be257ce-9852-47aa-9861-29906f1ea8b0
          job-name: held
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Never
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    conditions:
    - lastProbeTime: "2026-12-25T10:41:02Z"
      lastTransitionTime: "2026-12-25T10:41:02Z"
      message: Job suspended
      reason: JobSuspended
      status: "True"
      type: Suspended
    ready: 0
    terminating: 0
    uncountedTerminatedPods: {}
- apiVersion: batch/v1
  kind: Job
  metadata:
    creationTimestamp: "2026-12-25T10:41:02Z"
    generation: 1
    labels:
      batch.kubernetes.io/controller-uid: 1d93b4ad-256a-448b-abc1-d6be8b7fcffb
      batch.kubernetes.io/job-name: shards
      controller-uid: 1d93b4ad-256a-448b-abc1-d6be8b7fcffb
      job-name: shards
    name: shards
    namespace: default
    resourceVersion: "256"
    uid: 1d93b4ad-256a-448b-abc1-d6be8b7fcffb
  spec:
    backoffLimit: 6
    completionMode: Indexed
    completions: 2
    manualSelector: false
    parallelism: 5
    podReplacementPolicy: TerminatingOrFailed
    selector:
      matchLabels:
        batch.kubernetes.io/controller-uid: 1d93b4ad-256a-448b-abc1-d6be8b7fcffb
    suspend: false
    template:
      metadata:
        labels:
          batch.kubernetes.io/controller-uid: 1d93b4ad-256a-448b-abc1-d6be8b7fcffb
          batch.kubernetes.io/job-name: shards
          controller-uid: 1d93b4ad-256a-448b-abc1-d6be8b7fcffb
          job-name: shards
      spec:
        containers:
        - image: app
          imagePullPolicy: Always
          name: main
          resources: {}
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: File
        dnsPolicy: ClusterFirst
        restartPolicy: Never
        schedulerName: default-scheduler
        securityContext: {}
        terminationGracePeriodSeconds: 30
  status:
    active: 2
    ready: 0
    startTime: "2026-12-25T10:41:02Z"
    terminating: 0
    uncountedTerminatedPods: {}
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T10:41:02Z"
    generateName: agent-
    generation: 1
    labels:
      app: agent
      controller-revision-hash: 65bfd84457
      pod-template-generation: "1"
    name: agent-7hx24
    namespace: default
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: DaemonSet
      name: agent
      uid: 1a0ace00-fbaf-40c5-9ed0-3e11e35ee7bb
    resourceVersion: "240"
    uid: 89ce7448-74c3-4936-af0c-a591bf148e1a
  spec:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchFields:
            - key: metadata.name
              operator: In
              values:
              - cordoned
    containers:
    - image: app
      imagePullPolicy: Always
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-45d6k
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostNetwork: true
    preemptionPolicy: PreemptLowerPriority
    priority: 2000001000
    priorityClassName: system-node-critical
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/disk-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/memory-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/pid-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/network-unavailable
      operator: Exists
    volumes:
    - name: kube-api-access-45d6k
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    phase: Pending
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T10:41:02Z"
    generateName: agent-
    generation: 1
    labels:
      app: agent
      controller-revision-hash: 65bfd84457
      pod-template-generation: "1"
    name: agent-pgj6r
    namespace: default
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: DaemonSet
      name: agent
      uid: 1a0ace00-fbaf-40c5-9ed0-3e11e35ee7bb
    resourceVersion: "242"
    uid: 97266694-c751-4c2a-b03f-027439f00cc0
  spec:
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchFields:
            - key: metadata.name
              operator: In
              values:
              - plain
    containers:
    - image: app
      imagePullPolicy: Always
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-ph4rz
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostNetwork: true
    preemptionPolicy: PreemptLowerPriority
    priority: 2000001000
    priorityClassName: system-node-critical
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/disk-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/memory-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/pid-pressure
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/unschedulable
      operator: Exists
    - effect: NoSchedule
      key: node.kubernetes.io/network-unavailable
      operator: Exists
    volumes:
    - name: kube-api-access-ph4rz
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    phase: Pending
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T10:41:02Z"
    generateName: db-
    generation: 1
    labels:
      app: db
      apps.kubernetes.io/pod-index: "5"
      controller-revision-hash: db-86c6454479
      statefulset.kubernetes.io/pod-name: db-5
    name: db-5
    namespace: default
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: db
      uid: 90283dcc-18b1-472e-a009-110be54890e3
    resourceVersion: "229"
    uid: 36840ae4-ef8c-4dea-a7f8-90d96bab1b0f
  spec:
    containers:
    - image: app
      imagePullPolicy: Always
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-6k47c
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostname: db-5
    preemptionPolicy: PreemptLowerPriority
    priority: 10
    priorityClassName: usual
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data-db-5
    - name: kube-api-access-6k47c
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    phase: Pending
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T10:41:02Z"
    generateName: db-
    generation: 1
    labels:
      app: db
      apps.kubernetes.io/pod-index: "6"
      controller-revision-hash: db-86c6454479
      statefulset.kubernetes.io/pod-name: db-6
    name: db-6
    namespace: default
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: StatefulSet
      name: db
      uid: 90283dcc-18b1-472e-a009-110be54890e3
    resourceVersion: "232"
    uid: 834e5f0e-c213-4de0-aa33-d98f0a8ce3fe
  spec:
    containers:
    - image: app
      imagePullPolicy: Always
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-62znm
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostname: db-6
    preemptionPolicy: PreemptLowerPriority
    priority: 10
    priorityClassName: usual
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data-db-6
    - name: kube-api-access-62znm
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    phase: Pending
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T10:41:02Z"
    generateName: legacy-
    generation: 1
    labels:
      app: legacy
    name: legacy-8b2np
    namespace: default
    ownerReferences:
    - apiVersion: v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicationController
      name: legacy
      uid: 74c28c0a-a76c-43cc-8ab5-7e3e7a4b152e
    resourceVersion: "246"
    uid: f70d003b-7e0d-479a-9169-df2a151f7ea3
  spec:
    containers:
    - image: app
      imagePullPolicy: Always
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-q97qq
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
    priority: 10
    priorityClassName: usual
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-q97qq
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    phase: Pending
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      batch.kubernetes.io/job-completion-index: "0"
    creationTimestamp: "2026-12-25T10:41:02Z"
    finalizers:
    - batch.kubernetes.io/job-tracking
    generateName: shards-0-
    generation: 1
    labels:
      batch.kubernetes.io/controller-uid: 1d93b4ad-256a-448b-abc1-d6be8b7fcffb
      batch.kubernetes.io/job-completion-index: "0"
      batch.kubernetes.io/job-name: shards
      controller-uid: 1d93b4ad-256a-448b-abc1-d6be8b7fcffb
      job-name: shards
    name: shards-0-h7hw5
    namespace: default
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: shards
      uid: 1d93b4ad-256a-448b-abc1-d6be8b7fcffb
    resourceVersion: "251"
    uid: 300d3ea6-9890-437e-a441-e6e51fd8b180
  spec:
    containers:
    - env:
      - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef:
            apiVersion: v1
            fieldPath: metadata.labels['batch.kubernetes.io/job-completion-index']
      image: app
      imagePullPolicy: Always
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-c2xbl
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostname: shards-0
    preemptionPolicy: PreemptLowerPriority
    priority: 10
    priorityClassName: usual
    restartPolicy: Never
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-c2xbl
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    phase: Pending
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      batch.kubernetes.io/job-completion-index: "1"
    creationTimestamp: "2026-12-25T10:41:02Z"
    finalizers:
    - batch.kubernetes.io/job-tracking
    generateName: shards-1-
    generation: 1
    labels:
      batch.kubernetes.io/controller-uid: 1d93b4ad-256a-448b-abc1-d6be8b7fcffb
      batch.kubernetes.io/job-completion-index: "1"
      batch.kubernetes.io/job-name: shards
      controller-uid: 1d93b4ad-256a-448b-abc1-d6be8b7fcffb
      job-name: shards
    name: shards-1-r6tnh
    namespace: default
    ownerReferences:
    - apiVersion: batch/v1
      blockOwnerDeletion: true
      controller: true
      kind: Job
      name: shards
      uid: 1d93b4ad-256a-448b-abc1-d6be8b7fcffb
    resourceVersion: "253"
    uid: 38dd88d2-77fa-4d9d-a256-4c8eaf6d5a44
  spec:
    containers:
    - env:
      - name: JOB_COMPLETION_INDEX
        valueFrom:
          fieldRef:
            apiVersion: v1
            fieldPath: metadata.labels['batch.kubernetes.io/job-completion-index']
      image: app
      imagePullPolicy: Always
      name: main
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-d4tgr
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostname: shards-1
    preemptionPolicy: PreemptLowerPriority
    priority: 10
    priorityClassName: usual
    restartPolicy: Never
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    volumes:
    - name: kube-api-access-d4tgr
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    phase: Pending
    qosClass: BestEffort
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T10:41:02Z"
    generateName: web-69dc84846f-
    generation: 1
    labels:
      app: web
      pod-template-hash: 69dc84846f
    name: web-69dc84846f-d2c5d
    namespace: default
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-69dc84846f
      uid: 2b60aca5-2865-4f8e-9723-19e7cd177787
    resourceVersion: "221"
    uid: 92084870-77f0-4b82-80d5-f71db8858a80
  spec:
    containers:
    - image: app
      imagePullPolicy: Always
      name: main
      resources:
        limits:
          cpu: 500m
        requests:
          cpu: 500m
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-2jf7v
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
    priority: 10
    priorityClassName: usual
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    topologySpreadConstraints:
    - labelSelector:
        matchExpressions:
        - key: pod-template-hash
          operator: In
          values:
          - 69dc84846f
        matchLabels:
          app: web
      matchLabelKeys:
      - pod-template-hash
      maxSkew: 1
      topologyKey: pool
      whenUnsatisfiable: DoNotSchedule
    volumes:
    - name: kube-api-access-2jf7v
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T10:41:02Z"
    generateName: web-69dc84846f-
    generation: 1
    labels:
      app: web
      pod-template-hash: 69dc84846f
    name: web-69dc84846f-k5ljw
    namespace: default
    ownerReferences:
    - apiVersion: apps/v1
      blockOwnerDeletion: true
      controller: true
      kind: ReplicaSet
      name: web-69dc84846f
      uid: 2b60aca5-2865-4f8e-9723-19e7cd177787
    resourceVersion: "217"
    uid: 06530da7-8ac2-4131-b0cb-a1cb8fc0ea3f
  spec:
    containers:
    - image: app
      imagePullPolicy: Always
      name: main
      resources:
        limits:
          cpu: 500m
        requests:
          cpu: 500m
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-wkn6z
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    preemptionPolicy: PreemptLowerPriority
    priority: 10
    priorityClassName: usual
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - effect: NoExecute
      key: node.kubernetes.io/not-ready
      operator: Exists
      tolerationSeconds: 300
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    topologySpreadConstraints:
    - labelSelector:
        matchExpressions:
        - key: pod-template-hash
          operator: In
          values:
          - 69dc84846f
        matchLabels:
          app: web
      matchLabelKeys:
      - pod-template-hash
      maxSkew: 1
      topologyKey: pool
      whenUnsatisfiable: DoNotSchedule
    volumes:
    - name: kube-api-access-wkn6z
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      kubernetes.io/limit-ranger: 'LimitRanger plugin set: cpu, ephemeral-storage
        request for container main; cpu limit for container main; cpu, ephemeral-storage,
        memory request for container helper; cpu, memory limit for container helper;
        cpu, ephemeral-storage, memory request for init container setup; cpu, memory
        limit for init container setup'
    creationTimestamp: "2026-12-25T10:41:02Z"
    generation: 1
    labels:
      app: bare
      tenant: a
    name: bare
    namespace: limited
    resourceVersion: "213"
    uid: f8f6b0a7-8d84-4e92-af94-b98dabd791bb
  spec:
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
        - labelSelector:
            matchExpressions:
            - key: app
              operator: In
              values:
              - bare
            - key: tenant
              operator: NotIn
              values:
              - a
          matchLabelKeys:
          - app
          - absent
          mismatchLabelKeys:
          - tenant
          topologyKey: pool
    containers:
    - image: app
      imagePullPolicy: Always
      name: main
      ports:
      - containerPort: 8080
        hostPort: 8080
        protocol: TCP
      resources:
        limits:
          cpu: "2"
          memory: 129M
        requests:
          cpu: 250m
          ephemeral-storage: 1Mi
          memory: 129M
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-sjkzl
        readOnly: true
    - image: app
      imagePullPolicy: Always
      name: helper
      resources:
        limits:
          cpu: "2"
          memory: 4Gi
        requests:
          cpu: 250m
          ephemeral-storage: 1Mi
          memory: 4Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-sjkzl
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    hostNetwork: true
    initContainers:
    - image: app
      imagePullPolicy: Always
      name: setup
      resources:
        limits:
          cpu: "2"
          memory: 4Gi
        requests:
          cpu: 250m
          ephemeral-storage: 1Mi
          memory: 4Gi
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-sjkzl
        readOnly: true
    nodeSelector:
      pool: gpu
    overhead:
      cpu: 100m
      memory: 64Mi
    preemptionPolicy: Never
    priority: 1000
    priorityClassName: polite
    restartPolicy: Always
    runtimeClassName: sandbox
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: default
    serviceAccountName: default
    terminationGracePeriodSeconds: 30
    tolerations:
    - key: node.kubernetes.io/not-ready
      operator: Exists
    - effect: NoExecute
      key: node.kubernetes.io/unreachable
      operator: Exists
      tolerationSeconds: 300
    - key: sandbox
      operator: Exists
    volumes:
    - name: kube-api-access-sjkzl
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
  status:
    phase: Pending
    qosClass: Burstable
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    creationTimestamp: "2026-12-25T10:41:02Z"
    finalizers:
    - kubernetes.io/pvc-protection
    labels:
      app: db
    name: data-db-5
    namespace: default
    resourceVersion: "228"
    uid: 5f1c540f-9d0c-43ea-aa1f-bac651086cb0
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: standard
    volumeMode: Filesystem
  status:
    phase: Pending
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    creationTimestamp: "2026-12-25T10:41:02Z"
    finalizers:
    - kubernetes.io/pvc-protection
    labels:
      app: db
    name: data-db-6
    namespace: default
    resourceVersion: "231"
    uid: bc94ee3c-6088-49fb-a737-1402975d304f
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 1Gi
    storageClassName: standard
    volumeMode: Filesystem
  status:
    phase: Pending
kind: List
metadata:
  resourceVersion: ""
