# The same model split over two pods, which should share a rack. The scaler may ask for 32 GPUs, and there can be 16.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: chat
  annotations:
    kss.io/when: strategy=multi-pod
    kai.scheduler/topology: racks
    kai.scheduler/topology-preferred-placement: example.com/rack
    kss.io/communication-share: "0.1"
spec:
  replicas: 1
  leaderWorkerTemplate:
    size: 2
    workerTemplate:
      spec:
        containers:
          - name: server
            image: example.com/llm-server:1
            resources:
              requests: {cpu: 8, memory: 96Gi}
              limits: {nvidia.com/gpu: 1}
---
apiVersion: kss.io/v1alpha1
kind: ServiceModel
metadata:
  name: chat
  annotations: {kss.io/when: strategy=multi-pod}
spec:
  targetRef: {kind: LeaderWorkerSet, name: chat}
  replica: {serviceTime: 1.4s}
  coldStart: {modelLoad: 45s}
  queue: {timeout: 30s}
  slo: {latency: 10s, target: 0.95}
  metrics:
    - {query: sum(vllm:num_requests_running + vllm:num_requests_waiting), signal: inFlight}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: multi-pod
  annotations: {kss.io/when: strategy=multi-pod}
spec:
  scaleTargetRef: {apiVersion: leaderworkerset.x-k8s.io/v1, kind: LeaderWorkerSet, name: chat}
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
# For --policy kai.
apiVersion: scheduling.run.ai/v2
kind: Queue
metadata:
  name: default-queue
  annotations: {kss.io/when: strategy=multi-pod}
spec:
  resources:
    gpu: {quota: -1, limit: -1, overQuotaWeight: 1}
    cpu: {quota: -1, limit: -1, overQuotaWeight: 1}
    memory: {quota: -1, limit: -1, overQuotaWeight: 1}
