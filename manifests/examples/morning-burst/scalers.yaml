apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: in-flight
  annotations: {kss.io/when: strategy=in-flight}
spec:
  scaleTargetRef: {name: chat}
  minReplicaCount: 1
  maxReplicaCount: 16
  advanced:
    horizontalPodAutoscalerConfig:
      behavior: {}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        query: sum(vllm:num_requests_running + vllm:num_requests_waiting)
        threshold: "0.7"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: queue-depth
  annotations: {kss.io/when: strategy=queue-depth}
spec:
  scaleTargetRef: {name: chat}
  minReplicaCount: 1
  maxReplicaCount: 16
  advanced:
    horizontalPodAutoscalerConfig:
      behavior: {}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        query: sum(vllm:num_requests_waiting)
        threshold: "5"
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: duty-cycle
  annotations: {kss.io/when: strategy=duty-cycle}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: chat}
  minReplicas: 1
  maxReplicas: 16
  behavior: {}
  metrics:
    - type: Pods
      pods:
        metric: {name: DCGM_FI_DEV_GPU_UTIL}
        target: {type: AverageValue, averageValue: 70}
