# The default profile, with the plugin as one more scorer.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- plugins:
    score:
      enabled:
      - {name: KeepGpusFed, weight: 10}
  pluginConfig:
  - name: KeepGpusFed
    args: {coresPerGpu: 6}
