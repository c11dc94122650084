# Pulls the server's image onto every node, and keeps the model on the node's disk.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: warm-caches
  annotations: {kss.io/when: caches=warm}
spec:
  selector:
    matchLabels: {app: warm-caches}
  template:
    metadata:
      labels: {app: warm-caches}
      annotations: {kss.io/caches-model: classifier}
    spec:
      initContainers:
        - {name: fetch-model, image: "example.com/classifier:1"}
      containers:
        - {name: pause, image: "registry.k8s.io/pause:3.10"}
