# An invented fleet and job mix. Prices are for a whole node, in no particular currency.
schemaVersion: 1
description: Training jobs of 1 to 8 whole GPUs on priced A100 and H100 nodes; half may spread over nodes
nodes: 8
jobs: 150
load: 1.2
meanDuration: 1h
durationSigma: 0.5
spread: 0.5
priorities: {"0": 5, "50": 3, "100": 2}
tenants: {research: 5, product: 3, platform: 2}
nodeTypes:
  - {weight: 2, gpus: 8, gpuModel: H100, gpuMemoryGib: 80, cpus: 192, memoryGib: 2048, hourlyCost: 40}
  - {weight: 1, gpus: 8, gpuModel: A100-80GB, gpuMemoryGib: 80, cpus: 96, memoryGib: 1024, hourlyCost: 24}
  - {weight: 1, gpus: 8, gpuModel: A100-40GB, gpuMemoryGib: 40, cpus: 96, memoryGib: 1024, hourlyCost: 18}
jobTypes:
  - {weight: 30, gpus: 1, cpus: 8, memoryGib: 64, gpuMemoryGib: 16, meanDuration: 40m}
  - {weight: 25, gpus: 2, cpus: 16, memoryGib: 128, gpuMemoryGib: 40}
  - {weight: 15, gpus: 4, cpus: 32, memoryGib: 256, gpuMemoryGib: 40}
  - {weight: 10, gpus: 4, cpus: 32, memoryGib: 256, gpuMemoryGib: 80}
  - {weight: 12, gpus: 8, cpus: 64, memoryGib: 512, gpuMemoryGib: 40, meanDuration: 90m}
  - {weight: 8, gpus: 8, cpus: 64, memoryGib: 512, gpuMemoryGib: 80, meanDuration: 90m}
