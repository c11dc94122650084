apiVersion: v1
kind: Node
metadata: {name: new}
status: {allocatable: {cpu: 16, memory: 64Gi, pods: 110, nvidia.com/gpu: 2}}
