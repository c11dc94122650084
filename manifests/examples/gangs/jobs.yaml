# Three nodes, in one rack.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: finetune
  annotations:
    kss.io/duration: 1h
    kai.scheduler/topology: fabric
    kai.scheduler/topology-required-placement: example.com/rack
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
      replicas: 2
      template: *pod
---
# Six nodes, as close as they can be.
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: pretrain
  annotations:
    kss.io/duration: 2h
    kai.scheduler/topology: fabric
    kai.scheduler/topology-preferred-placement: example.com/rack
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
      replicas: 5
      template: *pod
---
# Two replicas of two nodes each.
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: serve
  annotations:
    kss.io/duration: 30m
    kai.scheduler/topology: fabric
    kai.scheduler/topology-required-placement: example.com/rack
spec:
  replicas: 2
  leaderWorkerTemplate:
    size: 2
    workerTemplate:
      spec:
        containers:
          - name: main
            image: example.com/trainer:1
            resources: {limits: {cpu: "64", memory: 512Gi, nvidia.com/gpu: "8"}}
