apiVersion: simon/v1alpha1
kind: Config
metadata:
  name: quickstart
spec:
  cluster:
    customConfig: cluster
  customConfig:
    shufflePod: true
    workloadTuningConfig:
      ratio: 0 # Try 1.3: copies of the pods are added until they ask for 130% of the GPUs.
      seed: 1
    typicalPodsConfig:
      isInvolvedCpuPods: true
      podPopularityThreshold: 95
      podIncreaseStep: 1
