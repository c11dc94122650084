# Oldest job first, on the cheapest node that fits.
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
        enabled: [{name: CheapestNode}]
