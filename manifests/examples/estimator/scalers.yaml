apiVersion: kss.io/v1alpha1
kind: ReplicaScaler
metadata:
  name: plain
  annotations: {kss.io/when: estimator=plain}
spec:
  scaleTargetRef: {name: embedder}
  plugin: Kalman
  minReplicas: 1
  maxReplicas: 32
---
apiVersion: kss.io/v1alpha1
kind: ReplicaScaler
metadata:
  name: rate-slope
  annotations: {kss.io/when: estimator=rate-slope}
spec:
  scaleTargetRef: {name: embedder}
  plugin: Kalman
  args: {rateSlope: true, lookahead: 60s}
  minReplicas: 1
  maxReplicas: 32
---
apiVersion: kss.io/v1alpha1
kind: ReplicaScaler
metadata:
  name: time-by-replicas
  annotations: {kss.io/when: estimator=time-by-replicas}
spec:
  scaleTargetRef: {name: embedder}
  plugin: Kalman
  args: {timeByReplicas: true}
  minReplicas: 1
  maxReplicas: 32
---
apiVersion: kss.io/v1alpha1
kind: ReplicaScaler
metadata:
  name: time-jumps
  annotations: {kss.io/when: estimator=time-jumps}
spec:
  scaleTargetRef: {name: embedder}
  plugin: Kalman
  args: {detectTimeJumps: true}
  minReplicas: 1
  maxReplicas: 32
