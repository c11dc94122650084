# The fullest node, whatever its links; GPUs as NVIDIA's device plugin picks them. The baseline for `nvlink`.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
percentageOfNodesToScore: 100
profiles:
  - plugins:
      score:
        disabled: [{name: "*"}]
        enabled: [{name: KaiPlacement}]
      selectDevices:
        enabled: [{name: NvidiaDevicePlugin}]
