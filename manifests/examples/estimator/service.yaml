apiVersion: kss.io/v1alpha1
kind: Simulation
metadata: {name: estimator}
spec:
  duration: 1h
  options:
    load: [ramp, steady, periodic, shock]
    estimator: [plain, rate-slope, time-by-replicas, time-jumps]
    inference: [even, outliers]
    cores: [plenty, few]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: embedder}
spec:
  replicas: 3
  selector:
    matchLabels: {app: embedder}
  template:
    metadata:
      labels: {app: embedder}
    spec:
      containers:
        - name: server
          image: example.com/embedder:1
          resources:
            requests: {cpu: 500m, memory: 1Gi}
---
apiVersion: kss.io/v1alpha1
kind: ServiceModel
metadata:
  name: embedder
  annotations: {kss.io/when: inference=even}
spec:
  replica:
    serviceTime: 100ms
    noise: 0.5
    threadsPerCore: 2
  coldStart: {modelLoad: 30s}
  slo: {latency: 1s, target: 0.95}
---
apiVersion: kss.io/v1alpha1
kind: ServiceModel
metadata:
  name: embedder
  annotations: {kss.io/when: inference=outliers}
spec:
  replica:
    serviceTime: 100ms
    noise: 0.5
    threadsPerCore: 2
    outliers: {share: 0.005, minFactor: 10, maxFactor: 20}
  coldStart: {modelLoad: 30s}
  slo: {latency: 1s, target: 0.95}
