# Uploads go to a durable queue, and batching workers on spot nodes drain it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: bulk
  annotations: {kss.io/when: bulk=isolated}
spec:
  replicas: 1
  selector:
    matchLabels: {app: bulk}
  template:
    metadata:
      labels: {app: bulk}
    spec:
      nodeSelector: {work: bulk}
      tolerations: [{key: work, value: bulk, effect: NoSchedule}]
      containers:
        - name: worker
          image: example.com/classifier:1
          resources:
            requests: {cpu: 2, memory: 8Gi}
            limits: {nvidia.com/gpu: 1}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: bulk
  annotations: {kss.io/when: bulk=isolated}
spec:
  scaleTargetRef: {name: bulk}
  minReplicaCount: 1
  maxReplicaCount: 4
  triggers:
    - type: aws-sqs-queue
      metadata: {queueURL: uploads, awsRegion: us-east-1, queueLength: "1000"}
    - type: prometheus
      metricType: Value
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        query: max(oldest_message_age_seconds{queue="uploads"})
        threshold: "60"
---
apiVersion: kss.io/v1alpha1
kind: ServiceModel
metadata:
  name: bulk
  annotations: {kss.io/when: bulk=isolated}
spec:
  replica:
    # Alone, a document holds the GPU for 23.8 ms. A batch of 32 takes 190 ms: a fourfold gain, which is assumed.
    serviceTime: 23.8ms
    batching: {maxSize: 32, maxWait: 1s, timePerExtraRequest: 5.37ms}
  coldStart: {imagePull: 90s, modelLoad: 150s, cachedModelLoad: 40s, model: classifier}
  queue: {durable: true}
  slo: {latency: 1h, target: 0.99}
  metrics:
    - {query: 'max(oldest_message_age_seconds{queue="uploads"})', signal: queueAge}
---
apiVersion: kss.io/v1alpha1
kind: Traffic
metadata:
  name: uploads
  annotations: {kss.io/when: bulk=isolated}
spec:
  service: bulk
  tenants: {uploader: 1}
  load:
    daily:
      - {at: "09:00", rate: 950, over: 90s}
      - {at: "09:25", rate: 0, over: 90s}
      - {at: "13:00", rate: 950, over: 90s}
      - {at: "13:25", rate: 0, over: 90s}
