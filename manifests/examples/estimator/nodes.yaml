apiVersion: v1
kind: Node
metadata:
  name: ml-node
  annotations: {kss.io/when: cores=plenty, kss.io/hourly-cost: "2.70"}
status:
  capacity: {cpu: 64, memory: 64Gi, pods: 110}
---
apiVersion: v1
kind: Node
metadata:
  name: ml-node
  annotations: {kss.io/when: cores=few, kss.io/hourly-cost: "1.00"}
status:
  capacity: {cpu: 24, memory: 64Gi, pods: 110}
