apiVersion: kss.io/v1alpha1
kind: Simulation
metadata: {name: morning-burst}
spec:
  duration: 1h
  options:
    strategy: [in-flight, duty-cycle, queue-depth, multi-pod]
    nodes: [karpenter, cluster-autoscaler]
---
apiVersion: kss.io/v1alpha1
kind: Traffic
metadata: {name: users}
spec:
  service: chat
  load:
    steps:
      - {at: 0, rate: 0.5}
      - {at: 10m, rate: 4}
      - {at: 30m, rate: 1.2}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: chat
  annotations: {kss.io/when: strategy=in-flight|duty-cycle|queue-depth}
spec:
  replicas: 1
  selector:
    matchLabels: {app: chat}
  template:
    metadata:
      labels: {app: chat}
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
  annotations: {kss.io/when: strategy=in-flight|duty-cycle|queue-depth}
spec:
  replica: {serviceTime: 2.4s}  # 0.6 s of prefill and 1.8 s of decoding, one request at a time.
  coldStart: {modelLoad: 45s}
  queue: {timeout: 30s}
  slo: {latency: 10s, target: 0.95}
  metrics:
    - {name: DCGM_FI_DEV_GPU_UTIL, signal: dutyCycle}
    - {query: sum(vllm:num_requests_waiting), signal: queueDepth}
    - {query: sum(vllm:num_requests_running + vllm:num_requests_waiting), signal: inFlight}
