apiVersion: apps/v1
kind: Deployment
metadata: {name: classifier}
spec:
  replicas: 6
  selector:
    matchLabels: {app: classifier}
  template:
    metadata:
      labels: {app: classifier}
    spec:
      containers:
        - name: server
          image: example.com/classifier:1
          resources:
            requests: {cpu: 2, memory: 8Gi}
            limits: {nvidia.com/gpu: 1}
