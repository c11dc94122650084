apiVersion: kss.io/v1alpha1
kind: Simulation
metadata: {name: spike-cpu-hpa}
spec:
  start: "2026-01-05T08:30:00Z"
  duration: 5h30m
---
apiVersion: kss.io/v1alpha1
kind: ServiceModel
metadata: {name: classifier}
spec:
  replica:
    serviceTime: 280ms
    concurrency: 12
    usage:
      cpu: {idle: 200m, busy: 700m}  # Its threads wait on the GPU: 35% of the request at full load.
  coldStart: {imagePull: 90s, modelLoad: 150s}
  queue: {maxLength: 400}
  slo: {latency: 300ms, target: 0.99}
---
apiVersion: kss.io/v1alpha1
kind: Traffic
metadata: {name: interactive}
spec:
  service: classifier
  tenants: {web: 3, partners: 2}
  load:
    steady: {rate: 250}
---
apiVersion: kss.io/v1alpha1
kind: Traffic
metadata: {name: uploads}
spec:
  service: classifier
  tenants: {uploader: 1}
  load:
    daily:
      - {at: "09:00", rate: 950, over: 90s}
      - {at: "09:25", rate: 0, over: 90s}
      - {at: "13:00", rate: 950, over: 90s}
      - {at: "13:25", rate: 0, over: 90s}
