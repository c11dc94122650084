# The node whose free GPUs are best connected, then the fullest; GPUs as NVIDIA's device plugin picks them.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
percentageOfNodesToScore: 100
profiles:
  - plugins:
      score:
        disabled: [{name: "*"}]
        enabled: [{name: NVLinkScore, weight: 100}, {name: KaiPlacement}]
      selectDevices:
        enabled: [{name: NvidiaDevicePlugin}]
