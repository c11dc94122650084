# Shared devices first, then idle devices on nodes in use, then idle nodes.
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
          - name: GpuPackingScore
    pluginConfig:
      - name: Open-Gpu-Share
        args:
          gpuSelMethod: best
