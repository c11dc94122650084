#!/usr/bin/env bash
# Install etcd, the Kubernetes servers, kubeadm, kubectl, kind and helm from conda-forge into .tools/, and print
# the folder that holds them:
#
#   export PATH="$(hack/install-control-plane.sh):$PATH"
#
# KUBERNETES_VERSION picks another release. A second run does nothing.
set -euo pipefail

version="${KUBERNETES_VERSION:-1.34.3}"
prefix="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/.tools/kubernetes-$version"

if [[ ! -e "$prefix/.complete" ]]; then
  installer="$(command -v micromamba || command -v mamba || command -v conda)" || {
    echo "$0: needs micromamba, mamba or conda on PATH." >&2
    exit 1
  }
  rm -rf "$prefix"
  "$installer" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
    "kubernetes-server=$version" "kubernetes-node=$version" "kubernetes-client=$version" \
    etcd kubernetes-kind kubernetes-helm >&2
  touch "$prefix/.complete"
fi
echo "$prefix/bin"
