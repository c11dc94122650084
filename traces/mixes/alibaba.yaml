# Weights are percentages, rounded from counts in the Alibaba Cluster Trace Program's 2023 GPU trace
# (Weng et al., "Beware of Fragmentation", USENIX ATC '23). Like requests are merged into their mean.
schemaVersion: 1
description: Shared and whole GPUs on a mixed cluster, in the style of Alibaba's 2023 trace
nodes: 200
jobs: 1350
load: 0.8
# A median of about 10 minutes, with the trace's long tail.
meanDuration: 1h
durationSigma: 1.9
nodeTypes:
  - {weight: 45, gpus: 8, gpuModel: G2, cpus: 96, memoryGib: 384}
  - {weight: 3, gpus: 8, gpuModel: G3, cpus: 128, memoryGib: 768}
  - {weight: 2, gpus: 8, gpuModel: V100M32, cpus: 96, memoryGib: 768}
  - {weight: 1, gpus: 4, gpuModel: V100M32, cpus: 48, memoryGib: 368}
  - {weight: 2.5, gpus: 4, gpuModel: V100M16, cpus: 32, memoryGib: 128}
  - {weight: 2, gpus: 1, gpuModel: V100M16, cpus: 8, memoryGib: 32}
  - {weight: 1.5, gpus: 4, gpuModel: T4, cpus: 96, memoryGib: 384}
  - {weight: 32, gpus: 2, gpuModel: T4, cpus: 104, memoryGib: 512}
  - {weight: 2, gpus: 2, gpuModel: P100, cpus: 64, memoryGib: 256}
  - {weight: 9, gpus: 2, gpuModel: P100, cpus: 16, memoryGib: 120}
jobTypes:
  - {weight: 2.3, gpus: 0, cpus: 8, memoryGib: 29}
  - {weight: 4.7, gpus: 0, cpus: 12.5, memoryGib: 56}
  - {weight: 2.8, gpus: 0, cpus: 16, memoryGib: 49}
  - {weight: 3.6, gpus: 0, cpus: 32, memoryGib: 48}
  - {weight: 0.38, gpus: 0.11, cpus: 5, memoryGib: 20}
  - {weight: 0.92, gpus: 0.16, cpus: 4.5, memoryGib: 17}
  - {weight: 2.5, gpus: 0.23, cpus: 4.5, memoryGib: 25}
  - {weight: 4.8, gpus: 0.32, cpus: 4.5, memoryGib: 20}
  - {weight: 6.2, gpus: 0.47, cpus: 7.5, memoryGib: 25}
  - {weight: 4.8, gpus: 0.47, cpus: 12, memoryGib: 46}
  - {weight: 1.8, gpus: 0.59, cpus: 3.5, memoryGib: 8}
  - {weight: 3.1, gpus: 0.65, cpus: 11.5, memoryGib: 45}
  - {weight: 13, gpus: 0.81, cpus: 3, memoryGib: 6}
  - {weight: 8, gpus: 1, cpus: 3.5, memoryGib: 10}
  - {weight: 5.2, gpus: 1, cpus: 9, memoryGib: 32}
  - {weight: 25, gpus: 1, cpus: 11.5, memoryGib: 45}
  - {weight: 9.1, gpus: 1, cpus: 16.5, memoryGib: 59}
  - {weight: 1, gpus: 1, cpus: 24, memoryGib: 91}
  - {weight: 0.2, gpus: 2, cpus: 17, memoryGib: 79}
  - {weight: 0.18, gpus: 4, cpus: 38, memoryGib: 166}
  - {weight: 0.26, gpus: 8, cpus: 64, memoryGib: 257}
  - {weight: 0.28, gpus: 8, cpus: 95, memoryGib: 399}
