# Oldest job first, on the first node that fits. A job that does not fit is passed over.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
percentageOfNodesToScore: 100
profiles:
  - plugins:
      scheduleGroups:
        enabled: [{name: BatchQueue}]
      queueSort:
        disabled: [{name: "*"}]
        enabled: [{name: OldestFirst}]
      postFilter:
        disabled: [{name: "*"}]
      score:
        disabled: [{name: "*"}]
        enabled: [{name: FirstFit}]
    pluginConfig:
      - name: BatchQueue
        args: {blocking: false}  # With true, that job holds up all behind it.
