# With 280 ms of service, a request that has waited 20 ms is already late. No tenant may take all the capacity.
apiVersion: kss.io/v1alpha1
kind: ServiceModel
metadata:
  name: classifier
  annotations: {kss.io/when: admission=fail-fast}
spec:
  replica:
    serviceTime: 280ms
    concurrency: 12
    usage:
      cpu: {idle: 200m, busy: 700m}  # Its threads wait on the GPU: 35% of the request at full load.
  coldStart: {imagePull: 90s, modelLoad: 150s, cachedModelLoad: 40s}
  queue: {maxLength: 50, timeout: 20ms}
  rateLimit: {perTenant: 400, burst: 100}
  slo: {latency: 300ms, target: 0.99}
  metrics:
    - {query: 'sum(avg_over_time(requests_in_flight{app="classifier"}[1m]))', signal: inFlight, window: 1m}
