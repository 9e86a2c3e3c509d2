#!/usr/bin/env bash
# Runs the tests that need real components: tests/real.sh [kubernetes [FILTER...] | stack].
# With no argument it runs every part. CARGO names the cargo to use.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/offline.env

need() {
  command -v "$1" >/dev/null || { echo "tests/real.sh needs $1. $2" >&2 && exit 1; }
}

# Runs a program of the control plane in the background.
start() {
  GOGC=300 ".tools/kubernetes/bin/$1" "${@:2}" &>"$work-$1.log" &
  started+=($!)
}

# The control plane has no state to persist, and a graceful stop takes a minute.
stop() {
  local status=$?
  if ((${#started[@]})); then
    { kill -KILL "${started[@]}" && wait "${started[@]}"; } 2>/dev/null || true
  fi
  if ((status)); then
    mkdir -p .tools/logs
    cp "$root"/*.log .tools/logs/ && echo "The control plane's logs are in .tools/logs." >&2
  fi
  rm -rf "$root"
}

kubeconfig() {
  cat <<EOF
{"apiVersion": "v1", "kind": "Config", "current-context": "only",
 "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
 "clusters": [{"name": "only", "cluster": $1}], "users": [{"name": "only", "user": $2}]}
EOF
}

start_control_plane() {
  local work=$1 ports etcd peer port webhook token
  mkdir "$work"
  ports=$(python3 -c '
import socket
held = [socket.create_server(("127.0.0.1", 0)) for _ in range(4)]
print(*(one.getsockname()[1] for one in held))')
  read -r etcd peer port webhook <<<"$ports"
  token=$(openssl rand -hex 16)
  openssl genrsa -out "$work/accounts.key" 2048 2>/dev/null
  echo "$token,sandbox,sandbox,system:masters" >"$work/tokens.csv"
  echo "{\"port\": $port, \"webhookPort\": $webhook, \"token\": \"$token\"}" >"$work/connection.json"
  kubeconfig "{\"server\": \"http://127.0.0.1:$webhook\"}" '{}' >"$work/webhook.json"
  kubeconfig "{\"server\": \"https://127.0.0.1:$port\", \"certificate-authority\": \"$work/apiserver.crt\"}" \
    "{\"token\": \"$token\"}" >"$work/admin.json"

  start etcd --data-dir "$work/etcd" --unsafe-no-fsync \
    --listen-client-urls "http://127.0.0.1:$etcd" --advertise-client-urls "http://127.0.0.1:$etcd" \
    --listen-peer-urls "http://127.0.0.1:$peer"
  # No kubelet runs, so nothing would mount a pod's token or clear a new node's taint.
  start kube-apiserver --etcd-servers "http://127.0.0.1:$etcd" --cert-dir "$work" --secure-port "$port" \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
    --service-cluster-ip-range 10.100.0.0/16 --allow-privileged --enable-priority-and-fairness=false \
    --disable-admission-plugins ServiceAccount,TaintNodesByCondition \
    --authorization-mode RBAC --anonymous-auth=false --token-auth-file "$work/tokens.csv" \
    --authentication-token-webhook-config-file "$work/webhook.json" --authentication-token-webhook-version v1 \
    --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file "$work/accounts.key" --service-account-signing-key-file "$work/accounts.key"

  local deadline=$((SECONDS + 120))
  until curl --silent --fail --noproxy '*' --cacert "$work/apiserver.crt" --header "Authorization: Bearer $token" \
    "https://127.0.0.1:$port/readyz" >/dev/null; do
    if ((SECONDS > deadline)) || (($(jobs -rp | wc -l) < ${#started[@]})); then
      echo "The API server did not become ready." >&2 && exit 1
    fi
    sleep 0.5
  done

  local client=(--kubeconfig "$work/admin.json" --secure-port 0 --leader-elect=false)
  start kube-controller-manager "${client[@]}" --kube-api-qps 1000 --kube-api-burst 1000 \
    --controllers deployment,replicaset,daemonset,garbagecollector,endpointslice
  start kube-scheduler "${client[@]}" --kube-api-qps 1000 --kube-api-burst 1000
}

kubernetes() (
  need micromamba "See https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
  for tool in curl openssl python3; do need $tool "On Debian: apt-get install $tool"; done
  .ci/install kubernetes

  filters=("$@")
  if ((!$#)); then
    filters=(real_kubernetes)
    if [[ -v ADDONKEEPER_RECORDINGS ]]; then
      filters+=(manifests:: a_patch_within_each_minor)
    else
      echo "Not run: the tests of real manifests, because ADDONKEEPER_RECORDINGS is not set."
    fi
  fi
  "${CARGO:-cargo}" test --workspace --lib -- --ignored --list "${filters[@]}" | grep ': test$' >/dev/null ||
    { echo "No ignored test is named ${filters[*]}." >&2 && exit 1; }

  started=()
  root=$(mktemp -d)
  trap stop EXIT
  trap 'exit 130' INT TERM
  # Each serves one cluster at a time, and keeps about one core busy.
  start_control_plane "$root/1"
  start_control_plane "$root/2"
  export ADDONKEEPER_REAL_KUBERNETES=$root/1:$root/2
  "${CARGO:-cargo}" test --workspace --lib -- --ignored --test-threads 1 --nocapture "${filters[@]}"
)

case ${1:-all} in
  all)
    kubernetes
    tests/stack/run.sh
    ;;
  kubernetes) kubernetes "${@:2}" ;;
  stack) tests/stack/run.sh ;;
  *) echo "Usage: tests/real.sh [kubernetes [FILTER...] | stack]" >&2 && exit 2 ;;
esac
