# The multi-pod variant's machines: two racks of 8 GPUs, with a slow link between them.
apiVersion: kai.scheduler/v1alpha1
kind: Topology
metadata:
  name: racks
  annotations:
    kss.io/when: strategy=multi-pod
    kss.io/uplink-bandwidth: example.com/rack=12.5
spec:
  levels: [{nodeLabel: example.com/rack}]
---
apiVersion: kss.io/v1alpha1
kind: InstanceCatalog
metadata:
  name: racks
  annotations: {kss.io/when: strategy=multi-pod}
spec:
  instanceTypes:
    - name: gpu-1x-a
      capacity: {cpu: 16, memory: 128Gi, nvidia.com/gpu: 1}
      labels: {example.com/rack: a, nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
      hourlyCost: 4
      bootTime: 50s
      available: 8
    - name: gpu-1x-b
      capacity: {cpu: 16, memory: 128Gi, nvidia.com/gpu: 1}
      labels: {example.com/rack: b, nvidia.com/gpu.product: NVIDIA-H100-80GB-HBM3}
      hourlyCost: 4
      bootTime: 50s
      available: 8
---
apiVersion: kss.io/v1alpha1
kind: ClusterAutoscaler
metadata:
  name: cluster-autoscaler
  annotations: {kss.io/when: "nodes=cluster-autoscaler, strategy=multi-pod"}
spec:
  nodeGroups:
    - {name: rack-a, instanceType: gpu-1x-a, maxSize: 8, bootTime: 110s}
    - {name: rack-b, instanceType: gpu-1x-b, maxSize: 8, bootTime: 110s}
