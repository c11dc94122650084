# Fragmentation gradient descent: the node and device where GPU fragmentation grows least.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
percentageOfNodesToScore: 100
profiles:
  - plugins:
      multiPoint:
        enabled:
          - name: Open-Gpu-Share
      score:
        disabled:
          - name: "*"
        enabled:
          - name: FGDScore
    pluginConfig:
      - name: Open-Gpu-Share
        args:
          gpuSelMethod: FGDScore
