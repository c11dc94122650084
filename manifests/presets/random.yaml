# Any node and device that fit, drawn uniformly.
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
          - name: RandomScore
    pluginConfig:
      - name: Open-Gpu-Share
        args:
          gpuSelMethod: random
