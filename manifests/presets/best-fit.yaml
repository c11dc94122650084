# The node that would have the least CPU and GPU left.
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
          - name: BestFitScore
    pluginConfig:
      - name: Open-Gpu-Share
        args:
          gpuSelMethod: best
