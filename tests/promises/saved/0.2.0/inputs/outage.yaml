apiVersion: kss.io/v1alpha1
kind: NodeEvent
metadata: {name: outage}
spec: {at: 5m, action: fail, nodes: [b], duration: 1m}
