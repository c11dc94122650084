apiVersion: v1
kind: Pod
metadata: {name: extra}
spec:
  containers: [{name: main, image: job, resources: {limits: {cpu: 1, nvidia.com/gpu: 1}}}]
