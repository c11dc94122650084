# All that `kss record` needs. It can change nothing, and read no Secret or ConfigMap.
apiVersion: v1
kind: ServiceAccount
metadata: {name: kss-record, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kss-record}
rules:
  - apiGroups: [""]
    resources: [nodes, pods, limitranges, resourcequotas, namespaces, persistentvolumes, persistentvolumeclaims,
      services]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csidrivers, csistoragecapacities, csinodes, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices, resourceclaimtemplates, resourceclaims, devicetaintrules]
    verbs: [list, watch]
  - apiGroups: [scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
  - apiGroups: [scheduling.run.ai]
    resources: [podgroups, queues]
    verbs: [list, watch]
  - apiGroups: [scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [list, watch]
  - apiGroups: [kai.scheduler]
    resources: [schedulingshards, topologies]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [topologies, resourceflavors, cohorts, clusterqueues, localqueues, workloadpriorityclasses]
    verbs: [list, watch]
  # Its uid tells one cluster from another.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kss-record}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kss-record}
subjects: [{kind: ServiceAccount, name: kss-record, namespace: kube-system}]
