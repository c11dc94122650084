# Whole GPUs, asked for in the usual way.
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          resources:
            limits: {cpu: 32, memory: 200Gi, nvidia.com/gpu: 4}
---
# 30% of one T4 each.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: infer
spec:
  replicas: 6
  selector:
    matchLabels: {app: infer}
  template:
    metadata:
      labels: {app: infer}
      annotations:
        alibabacloud.com/gpu-count: "1"
        alibabacloud.com/gpu-milli: "300"
        alibabacloud.com/gpu-card-model: T4
    spec:
      containers:
        - name: main
          image: server
          resources:
            requests: {cpu: 4, memory: 8Gi}
---
# 70% of any GPU each.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: notebook
spec:
  replicas: 4
  selector:
    matchLabels: {app: notebook}
  template:
    metadata:
      labels: {app: notebook}
      annotations:
        alibabacloud.com/gpu-count: "1"
        alibabacloud.com/gpu-milli: "700"
    spec:
      containers:
        - name: main
          image: notebook
          resources:
            requests: {cpu: 8, memory: 24Gi}
---
# No node has 16 GPUs, and the result says so.
apiVersion: v1
kind: Pod
metadata:
  name: too-big
spec:
  containers:
    - name: main
      image: trainer
      resources:
        limits: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 16}
