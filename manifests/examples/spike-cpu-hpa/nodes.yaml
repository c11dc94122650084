apiVersion: kss.io/v1alpha1
kind: InstanceCatalog
metadata: {name: cloud}
spec:
  instanceTypes:
    - name: t4-1x
      capacity: {cpu: 4, memory: 16Gi, nvidia.com/gpu: 1}
      labels: {nvidia.com/gpu.product: Tesla-T4}
      hourlyCost: 0.53
      bootTime: 3m30s
---
apiVersion: kss.io/v1alpha1
kind: ClusterAutoscaler
metadata: {name: cluster-autoscaler}
spec:
  nodeGroups:
    - {name: interactive, instanceType: t4-1x, maxSize: 70}
