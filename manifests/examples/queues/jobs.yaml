apiVersion: batch/v1
kind: Job
metadata:
  name: augment
  labels: {kai.scheduler/queue: vision}
  annotations: {kss.io/submit-time: 0s, kss.io/duration: 1h}
spec:
  parallelism: 12
  template:
    spec:
      containers:
        - name: main
          image: example.com/trainer:1
          resources: {limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "2"}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: transcribe
  labels: {kai.scheduler/queue: speech}
  annotations: {kss.io/submit-time: 0s, kss.io/duration: 1h}
spec:
  parallelism: 12
  template:
    spec:
      containers:
        - name: main
          image: example.com/trainer:1
          resources: {limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "2"}}
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: ranker
  labels: {kai.scheduler/queue: product}
  annotations:
    kss.io/submit-time: 10m
    kss.io/duration: 30m
spec:
  pytorchReplicaSpecs:
    Master:
      template: &pod
        spec:
          containers:
            - name: main
              image: example.com/trainer:1
              resources: {limits: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8"}}
    Worker:
      replicas: 1
      template: *pod
