# One LLM replica, whose steps take 10 ms whatever is in them.
apiVersion: v1
kind: Node
metadata: {name: a}
status: {allocatable: {cpu: 16, memory: 64Gi, pods: 110, nvidia.com/gpu: 1}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: chat}
spec:
  replicas: 1
  selector: {matchLabels: {app: chat}}
  template:
    metadata: {labels: {app: chat}}
    spec:
      containers: [{name: main, image: server, resources: {limits: {cpu: 1, nvidia.com/gpu: 1}}}]
---
apiVersion: kss.io/v1alpha1
kind: ServiceModel
metadata: {name: chat}
spec:
  replica:
    llm: [{stepTime: 10ms, prefillTokensPerSecond: 1000000, kvCacheTokens: 100000}]
  slo: {timeToFirstToken: 1s, timeBetweenTokens: 50ms}
---
apiVersion: kss.io/v1alpha1
kind: Traffic
metadata: {name: users}
spec:
  service: chat
  tokens: {prompt: {mean: 100}, output: {mean: 20}}
  load: {steady: {rate: 2}}
---
apiVersion: kss.io/v1alpha1
kind: Simulation
metadata: {name: sample}
spec: {duration: 2m}
