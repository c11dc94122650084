apiVersion: kss.io/v1alpha1
kind: InstanceCatalog
metadata:
  name: cloud
  annotations: {kss.io/when: strategy=in-flight|duty-cycle|queue-depth}
spec:
  instanceTypes:
    - name: gpu-1x
      capacity: {cpu: 16, memory: 128Gi, nvidia.com/gpu: 1}
      hourlyCost: 4
      bootTime: 50s
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: gpu
  annotations: {kss.io/when: nodes=karpenter}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: gpu}
      requirements:
        - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
  limits: {nvidia.com/gpu: 16}
  disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 30s}
---
apiVersion: kss.io/v1alpha1
kind: ClusterAutoscaler
metadata:
  name: cluster-autoscaler
  annotations: {kss.io/when: "nodes=cluster-autoscaler, strategy=in-flight|duty-cycle|queue-depth"}
spec:
  nodeGroups:
    - {name: gpu, instanceType: gpu-1x, maxSize: 16, bootTime: 110s}
