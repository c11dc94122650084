# kube-scheduler with the Coscheduling plugin: a gang's pods hold their nodes until all can be bound.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - plugins:
      multiPoint:
        enabled: [{name: Coscheduling}]
      queueSort:
        disabled: [{name: "*"}]
        enabled: [{name: Coscheduling}]
