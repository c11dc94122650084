# The public traces that `kss trace fetch` downloads. Addresses on GitHub name a commit, so the checksums stay true.
schemaVersion: 1
traces:
  - name: alibaba-2020
    description: Two months of training and inference on 6,742 GPUs (PAI)
    publisher: Alibaba Cluster Trace Program
    terms: CC BY 4.0
    homepage: https://github.com/alibaba/clusterdata/tree/master/cluster-trace-gpu-v2020
    address: https://aliopentrace.oss-cn-beijing.aliyuncs.com/v2020GPUTraces
    files:
      - name: pai_machine_spec.csv
        archive: pai_machine_spec.tar.gz
        checksum: sha256:251e9e33649155a6a935fdc1dc0e90cd4698206936b60bd8fce60ff2ccd51439
      - name: pai_job_table.csv
        archive: pai_job_table.tar.gz
        checksum: sha256:379ecb3becaba347f44a53bf7eb53e54b185221b2a0338a3f828828d269ba96c
      - name: pai_task_table.csv
        archive: pai_task_table.tar.gz
        checksum: sha256:6954802b457305f8a9e480ef97c40060baee59649fd3adc62c5a1e048aa058de
      - name: pai_group_tag_table.csv
        archive: pai_group_tag_table.tar.gz
        checksum: sha256:d23fcb56d88b2976fda4a62708d77b2a8c98635c4b443f100ed5553d4cd07fbe

  - name: alibaba-2023
    description: Pods that share GPUs on 1,213 nodes (the FGD paper's)
    publisher: Alibaba Cluster Trace Program
    terms: For research and study only
    homepage: https://github.com/alibaba/clusterdata/tree/master/cluster-trace-gpu-v2023
    address: https://raw.githubusercontent.com/alibaba/clusterdata/7a6c496e4f4b6ce6150be8f881cb051bf2abff42/cluster-trace-gpu-v2023/csv
    files:
      - name: openb_node_list_all_node.csv
        checksum: sha256:5a85c2af79c66a1efff8bbcbda430400aae56d8431370d738480967e1a9c6b15
      - name: openb_node_list_gpu_node.csv
        checksum: sha256:2beca64b4d3dfa342036a34b56a495c6cef9225db836c81f541282cb1df320b5
      - name: openb_pod_list_cpu0.csv
        checksum: sha256:1bc3fd9ee5c1468ccd018f624d9222746e08d59f963f66b925804734271c0eaa
      - name: openb_pod_list_cpu037.csv
        checksum: sha256:8ed554026d041b15ff21ddc104d9a21dbd9a93c496262fa23ef7b5be27e220dc
      - name: openb_pod_list_cpu050.csv
        checksum: sha256:747f43247bffc2b0bb081d7f61f0705ca8d390dafc0b647e642c92f3baf3ba1e
      - name: openb_pod_list_cpu072.csv
        checksum: sha256:f8a2b031461b54d7b9f06d55473c2371eb3357b78a255c646bdca5e0833a8a2f
      - name: openb_pod_list_cpu100.csv
        checksum: sha256:bec1c33fbdde61fd463877534ec79b393aec73e1cbb22d55fab9f166ac480982
      - name: openb_pod_list_cpu200.csv
        checksum: sha256:b7e9d8a1a601da84d6e0b4110b19ef5001be5e4796d33e7b82f166ba95161f87
      - name: openb_pod_list_cpu235.csv
        checksum: sha256:87bebd4d012faa8305ce1fd82737f51cf03361aac28b75d42e34aa656d7f4ee0
      - name: openb_pod_list_cpu250.csv
        checksum: sha256:134c21ff96d57533df8a37b67632972884fec9396e77cd0898ddc370cc8e607d
      - name: openb_pod_list_cpu300.csv
        checksum: sha256:76528825f40ee662cb098b3b6e683c1efd9f87a0c8af7e628df1f32c639636d1
      - name: openb_pod_list_default.csv
        checksum: sha256:1ee7ed79c27a3b0861cda8ddba86a004c6aba904caafa329a76ae93ca63834a8
      - name: openb_pod_list_gpushare100.csv
        checksum: sha256:12dbc07d6a49bf8641e2275a2ff5bf7be74b5df7d148d531e135b140b95f9a3d
      - name: openb_pod_list_gpushare20.csv
        checksum: sha256:9be2d0efb52e242c32e23dd184cc5fcc1983478c6c9c02cbb6b4b62925c0ffcd
      - name: openb_pod_list_gpushare40.csv
        checksum: sha256:d83ce79a4eb6987524bedbb0c65e41aed3a36bf6c1b78b86234c3687a07e1d40
      - name: openb_pod_list_gpushare60.csv
        checksum: sha256:d31809628128a1f24491086eda4af3e23882b9213d3ef57a56ee2d1af69492fe
      - name: openb_pod_list_gpushare80.csv
        checksum: sha256:88b6649369ced40d0fde287d2498ea61ff4b05fccba8bdc95daf6042f2f8431e
      - name: openb_pod_list_gpuspec05.csv
        checksum: sha256:8f1c0ef7e4e511e982bd2818898ba22ee6d273bf5fce124b7ace285b5928cf4e
      - name: openb_pod_list_gpuspec10.csv
        checksum: sha256:2dc7e4cb9480484f08539720b433a9ec9ab5d76b396f3f7557c53a2ff78a7611
      - name: openb_pod_list_gpuspec20.csv
        checksum: sha256:6b9b89ab8913c1c074e994e98f548cf1a872fc5f76f2442ca8cd514a478b00a9
      - name: openb_pod_list_gpuspec25.csv
        checksum: sha256:9d030679a2ccd7e27a7ec9ff15baff34480d22a0012515691fc187e3f35ee68c
      - name: openb_pod_list_gpuspec33.csv
        checksum: sha256:eca4f746db1e5b25864ad021b55ece3943e101a3ebd4574d09dcb95c46117652
      - name: openb_pod_list_multigpu20.csv
        checksum: sha256:d9ec6f6c74fb980cc0b81239470c6353fceea077ea9abd610003b604c7cc2b01
      - name: openb_pod_list_multigpu30.csv
        checksum: sha256:a5e479c6444b1d83eef848159cf00c3cfa13441b2d1e2c113c391b91f1cc5b11
      - name: openb_pod_list_multigpu40.csv
        checksum: sha256:32c9e8731ca07ef96108aa65f2a289bb9aacb47f642ed9e3789f99b242df60eb
      - name: openb_pod_list_multigpu50.csv
        checksum: sha256:206f2f5959db30ecb7c44e7f13197c8ec50b7a35558ad3777cc3662ef0fe5373

  - name: alibaba-2025
    description: 23,871 serving instances over 31 days; no nodes (DLRM)
    publisher: Alibaba Cluster Trace Program
    terms: For research and study only
    homepage: https://github.com/alibaba/clusterdata/tree/master/cluster-trace-gpu-v2025
    address: https://raw.githubusercontent.com/alibaba/clusterdata/7a6c496e4f4b6ce6150be8f881cb051bf2abff42/cluster-trace-gpu-v2025
    files:
      - name: disaggregated_DLRM_trace.csv
        checksum: sha256:fb17bc4b3f412d5280f70f04a1bdf2adfc4429d1e61237a5b106e86206414295

  - name: alibaba-2026-spot
    description: High-priority and spot jobs on 4,278 nodes
    publisher: Alibaba Cluster Trace Program
    terms: For research and study only
    homepage: https://github.com/alibaba/clusterdata/tree/master/cluster-trace-v2026-spot-gpu
    address: https://raw.githubusercontent.com/alibaba/clusterdata/7a6c496e4f4b6ce6150be8f881cb051bf2abff42/cluster-trace-v2026-spot-gpu
    files:
      - name: node_info_df.csv
        checksum: sha256:1aba161961a5a4a1a61aa581383c5e5abe3400b59f8597ba8c4eef7597bc9d18
      - name: job_info_df.csv
        checksum: git:f2a0dcbc26b5a1a047e49a7efa886e86ec9cde32

  - name: alibaba-2026-genai
    description: 26,823 image-generation requests, for kss autoscale
    publisher: Alibaba Cluster Trace Program
    terms: For research and study only
    homepage: https://github.com/alibaba/clusterdata/tree/master/cluster-trace-v2026-GenAI
    address: https://raw.githubusercontent.com/alibaba/clusterdata/7a6c496e4f4b6ce6150be8f881cb051bf2abff42/cluster-trace-v2026-GenAI
    files:
      - name: lora_request_trace.csv
        checksum: sha256:263fb88f1095f62d360cf89ded8cfc24fa2c5d111c1b16e7aaa9ccbfc4b37d78
