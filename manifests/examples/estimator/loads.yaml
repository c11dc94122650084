apiVersion: kss.io/v1alpha1
kind: Traffic
metadata:
  name: ramp
  annotations: {kss.io/when: load=ramp}
spec:
  service: embedder
  load:
    ramp: {from: 20, to: 180, at: 10m, over: 30m}
---
apiVersion: kss.io/v1alpha1
kind: Traffic
metadata:
  name: steady
  annotations: {kss.io/when: load=steady}
spec:
  service: embedder
  load:
    steady: {rate: 25}
---
apiVersion: kss.io/v1alpha1
kind: Traffic
metadata:
  name: periodic
  annotations: {kss.io/when: load=periodic}
spec:
  service: embedder
  load:
    periodic: {low: 20, high: 180, period: 30m}
---
apiVersion: kss.io/v1alpha1
kind: Traffic
metadata:
  name: shock
  annotations: {kss.io/when: load=shock}
spec:
  service: embedder
  load:
    shock: {base: 20, peak: 100, at: 15m, lasts: 15m}
