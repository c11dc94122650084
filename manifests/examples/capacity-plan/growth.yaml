apiVersion: apps/v1
kind: Deployment
metadata: {name: chat}
spec:
  replicas: 10
  selector: {matchLabels: {app: chat}}
  template:
    metadata: {labels: {app: chat}}
    spec:
      containers:
        - name: main
          image: chat
          resources: {limits: {cpu: 16, memory: 96Gi, nvidia.com/gpu: 2}}
