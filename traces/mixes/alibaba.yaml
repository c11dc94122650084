# Weights are percentages, rounded from counts in the Alibaba Cluster Trace Program's 2023 GPU trace
# (Weng et al., "Beware of Fragmentation", USENIX ATC '23). Like requests are merged, and rare ones dropped.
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
  - {weight: 4, gpus: 0, cpus: 8, memoryGib: 30}
  - {weight: 5.5, gpus: 0, cpus: 12.5, memoryGib: 56}
  - {weight: 4, gpus: 0, cpus: 32, memoryGib: 48}
  - {weight: 1.3, gpus: 0.16, cpus: 4, memoryGib: 15}
  - {weight: 2.5, gpus: 0.23, cpus: 4, memoryGib: 30}
  - {weight: 4.8, gpus: 0.32, cpus: 4, memoryGib: 22}
  - {weight: 6.3, gpus: 0.47, cpus: 8, memoryGib: 30}
  - {weight: 4.8, gpus: 0.47, cpus: 12, memoryGib: 46}
  - {weight: 1.8, gpus: 0.57, cpus: 4, memoryGib: 8}
  - {weight: 3.1, gpus: 0.65, cpus: 12, memoryGib: 46}
  - {weight: 13.2, gpus: 0.81, cpus: 3, memoryGib: 6}
  - {weight: 9, gpus: 1, cpus: 3, memoryGib: 6}
  - {weight: 10, gpus: 1, cpus: 8, memoryGib: 32}
  - {weight: 23, gpus: 1, cpus: 11.3, memoryGib: 47}
  - {weight: 6, gpus: 1, cpus: 18, memoryGib: 64}
  - {weight: 0.2, gpus: 2, cpus: 16, memoryGib: 64}
  - {weight: 0.2, gpus: 4, cpus: 32, memoryGib: 128}
  - {weight: 0.25, gpus: 8, cpus: 64, memoryGib: 256}
  - {weight: 0.25, gpus: 8, cpus: 88, memoryGib: 320}
