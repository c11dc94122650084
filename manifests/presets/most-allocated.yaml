# GPU bin packing with stock plugins: a real kube-scheduler takes this file as it is.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
# A sample of the nodes would often miss the fullest one.
percentageOfNodesToScore: 100
profiles:
  - schedulerName: default-scheduler
    plugins:
      multiPoint:
        disabled:
          - name: NodeResourcesBalancedAllocation
    pluginConfig:
      - name: NodeResourcesFit
        args:
          scoringStrategy:
            type: MostAllocated
            resources:
              - {name: nvidia.com/gpu, weight: 10}
              - {name: cpu, weight: 1}
              - {name: memory, weight: 1}
      # The built-in constraints would spread a Deployment's pods, and outweigh the packing.
      - name: PodTopologySpread
        args:
          defaultingType: List
