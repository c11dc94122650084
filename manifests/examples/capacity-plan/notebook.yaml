apiVersion: v1
kind: Pod
metadata: {name: notebook}
spec:
  containers:
    - name: main
      image: notebook
      resources: {limits: {cpu: 16, memory: 32Gi, nvidia.com/gpu: 1}}
