#!/usr/bin/env bash
# Install kss as a stranger would, from a wheel and from a git URL, and use it outside the checkout.
# The git URL holds what is committed. Usage: hack/check-wheel.sh [PYTHON]
set -euo pipefail
python=${1:-python3}
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH PYTHONDONTWRITEBYTECODE
export KUBECONFIG=/dev/null PIP_DISABLE_PIP_VERSION_CHECK=1

enter_fresh_environment() {
  "$python" -m venv "$work/$1/venv"
  export PATH="$work/$1/venv/bin:$PATH"
  mkdir "$work/$1/empty"
  cd "$work/$1/empty"
}

expect() {
  local text=$1 status=$2 found=0 output
  shift 2
  output=$("$@" 2>&1) || found=$?
  if [[ $found != "$status" || $output != *"$text"* ]]; then
    printf '%s\n\n`%s` exited with %s. Expected %s, and the text "%s".\n' "$output" "$*" "$found" "$status" "$text" >&2
    exit 1
  fi
  echo "ok: $*"
}

first_steps() {
  expect fgd 0 kss demo
  expect cluster.yaml 0 kss init quickstart .
  expect GPU 0 kss apply -f cluster.yaml -s scheduler.yaml
}

echo "From a wheel"
(
  enter_fresh_environment wheel
  pip wheel --quiet --no-deps --wheel-dir "$work/dist" "$root"
  pip install --quiet --no-compile "$work"/dist/*.whl
  first_steps
  expect True 0 python -c 'from importlib.resources import files; print(files("kss").joinpath("py.typed").is_file())'
  expect report.html 0 kss demo --out report
  expect schemaVersion 0 kss schema apply
  expect apply 0 env _KSS_COMPLETE=complete_bash COMP_WORDS="kss ap" COMP_CWORD=1 kss
  expect "[live]" 2 kss validate -f cluster --cluster local
  expect "[dask]" 2 kss sweep -f cluster --policy fgd --dask local

  expect my_policy.py 0 kss init plugin policy
  pip install --quiet --no-compile pytest ./policy
  expect passed 0 python -m pytest policy
  expect GPU 0 kss apply -f cluster --policy KeepGpusFed
)

echo "From a git URL"
(
  enter_fresh_environment git
  pip install --quiet --no-compile "git+file://$root"
  first_steps
)
