# Most urgent job first, on the first node that fits. Nothing is preempted.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
percentageOfNodesToScore: 100
profiles:
  - plugins:
      scheduleGroups:
        enabled: [{name: BatchQueue}]
      queueSort:
        disabled: [{name: "*"}]
        enabled: [{name: PrioritySort}]
      postFilter:
        disabled: [{name: "*"}]
      score:
        disabled: [{name: "*"}]
        enabled: [{name: FirstFit}]
