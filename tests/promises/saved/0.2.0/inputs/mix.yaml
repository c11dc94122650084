schemaVersion: 1
nodes: 2
jobs: 5
load: 0.5
meanDuration: 10m
nodeTypes: [{gpus: 4, cpus: 32, memoryGib: 128}]
jobTypes: [{gpus: 0.5, cpus: 1}, {gpus: 2, cpus: 4, weight: 2}]
