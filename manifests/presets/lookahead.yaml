# The node and device that lose least of their value to the pods still to come. It allocates more GPU than fgd.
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
          - name: Lookahead
    pluginConfig:
      - name: Open-Gpu-Share
        args:
          gpuSelMethod: Lookahead
