# Pods that want the same number of GPUs go together.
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
          - name: GpuClusteringScore
    pluginConfig:
      - name: Open-Gpu-Share
        args:
          gpuSelMethod: best
