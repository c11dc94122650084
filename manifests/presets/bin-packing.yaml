# Largest job first, on the fullest node that fits.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
percentageOfNodesToScore: 100
profiles:
  - plugins:
      scheduleGroups:
        enabled: [{name: BatchQueue}]
      queueSort:
        disabled: [{name: "*"}]
        enabled: [{name: LargestFirst}]
      postFilter:
        disabled: [{name: "*"}]
      score:
        disabled: [{name: "*"}]
        enabled: [{name: FullestNode}]
