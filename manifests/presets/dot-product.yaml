# The node whose free CPU and GPU have the smallest dot product with the request.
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
          - name: DotProductScore
    pluginConfig:
      - name: Open-Gpu-Share
        args:
          gpuSelMethod: best
      - name: DotProductScore
        args:
          dimExtMethod: merge
          normMethod: max
