# lookahead with one part off at a time, on the default list and the hardest of each family.
schemaVersion: 1
title: What each part of lookahead is worth
trace: alibaba-2023
files: [openb_node_list_gpu_node.csv]
workloads:
  - openb_pod_list_default.csv
  - openb_pod_list_cpu250.csv
  - openb_pod_list_gpushare100.csv
  - openb_pod_list_gpuspec33.csv
  - openb_pod_list_multigpu50.csv
policies:
  - fgd
  - lookahead
  - {name: no gap worth, preset: lookahead, pluginArgs: {Lookahead: {gapWeight: 0}}}
  - {name: unfitted prices, preset: lookahead, pluginArgs: {Lookahead: {pricingRounds: 0}}}
  - {name: no tightness, preset: lookahead, pluginArgs: {Lookahead: {tightnessWeight: 0}}}
  - {name: no shortfall, preset: lookahead, pluginArgs: {Lookahead: {shortfallWeight: 0}}}
  - {name: no memory, preset: lookahead, pluginArgs: {Lookahead: {memoryHeadroom: 0}}}
  - {name: no multi-GPU room, preset: lookahead, pluginArgs: {Lookahead: {multiGpuWeight: 0}}}
loads: [1.3]
seeds: 42-46
