apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: classifier
  annotations: {kss.io/when: scaler=cpu}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: classifier}
  minReplicas: 6
  maxReplicas: 60
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: classifier
  annotations: {kss.io/when: scaler=in-flight}
spec:
  scaleTargetRef: {name: classifier}
  minReplicaCount: 8
  maxReplicaCount: 60
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp: {stabilizationWindowSeconds: 0}
        scaleDown: {stabilizationWindowSeconds: 600}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        query: sum(avg_over_time(requests_in_flight{app="classifier"}[1m]))
        threshold: "7"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: classifier
  annotations: {kss.io/when: scaler=scheduled}
spec:
  scaleTargetRef: {name: classifier}
  minReplicaCount: 8
  maxReplicaCount: 60
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp: {stabilizationWindowSeconds: 0}
        scaleDown: {stabilizationWindowSeconds: 600}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        query: sum(avg_over_time(requests_in_flight{app="classifier"}[1m]))
        threshold: "7"
    - type: cron
      metadata: {timezone: UTC, start: "40 8,12 * * *", end: "30 9,13 * * *", desiredReplicas: "32"}
