schemaVersion: 1
title: Sample
files: cluster.yaml
policies: [fgd, {preset: best-fit, name: tight}]
seeds: 1-2
