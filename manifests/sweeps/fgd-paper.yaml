# The 1,020 runs of "Beware of Fragmentation" (Weng et al., USENIX ATC 2023).
schemaVersion: 1
title: The FGD paper's experiments
trace: alibaba-2023
files: [openb_node_list_gpu_node.csv]
workloads:
  - openb_pod_list_default.csv
  - openb_pod_list_cpu050.csv
  - openb_pod_list_cpu100.csv
  - openb_pod_list_cpu200.csv
  - openb_pod_list_cpu250.csv
  - openb_pod_list_gpushare40.csv
  - openb_pod_list_gpushare60.csv
  - openb_pod_list_gpushare80.csv
  - openb_pod_list_gpushare100.csv
  - openb_pod_list_gpuspec10.csv
  - openb_pod_list_gpuspec20.csv
  - openb_pod_list_gpuspec25.csv
  - openb_pod_list_gpuspec33.csv
  - openb_pod_list_multigpu20.csv
  - openb_pod_list_multigpu30.csv
  - openb_pod_list_multigpu40.csv
  - openb_pod_list_multigpu50.csv
policies: [random, dot-product, gpu-clustering, gpu-packing, best-fit, fgd]
baseline: fgd
loads: [1.3]
seeds: 42-51
figures:
  - {name: allocation, kind: curve, metric: allocatedPercent, workloads: "*default*", fromPercent: 75}
  - {name: fragmentation, kind: curve, metric: fragmentedPercent, workloads: "*default*"}
  - name: fragmentation-ratio
    title: "Share of free GPU that is fragmented: default"
    kind: curve
    metric: fragmentationRatio
    workloads: "*default*"
  - name: failed-pods
    title: "Pods that failed before 100% had arrived: default"
    kind: pending
    workloads: "*default*"
  - name: gpushare
    title: More and more GPU-sharing pods
    metric: allocatedAtFullLoadPercent
    workloads: "*_gpushare*"
  - name: multigpu
    title: More and more multi-GPU pods
    metric: allocatedAtFullLoadPercent
    workloads: "*_multigpu*"
  - name: gpuspec
    title: More and more pods that name GPU models
    metric: allocatedAtFullLoadPercent
    workloads: "*_gpuspec*"
  - name: cpu
    title: More and more CPU-only pods
    metric: allocatedAtFullLoadPercent
    workloads: "*_cpu*"
