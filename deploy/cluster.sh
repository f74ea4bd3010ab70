#!/usr/bin/env bash
# Runs three NATS servers, SeaweedFS and two ingesters on loopback.
#
#   deploy/cluster.sh               until Ctrl-C
#   deploy/cluster.sh COMMAND...    until the command ends; TACHO_* point it at the cluster
#
# It needs curl and SeaweedFS (weed, or WEED), and Go to build what TACHO and
# NATS_SERVER do not name. It takes the 32 ports from BASE_PORT (14200). The
# data goes in CLUSTER_DIR, or else in a temporary folder that is removed.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
base=${BASE_PORT:-14200}
weed=$(command -v "${WEED:-weed}") || { echo "SeaweedFS is missing: put weed on the PATH, or set WEED" >&2; exit 1; }
dir=${CLUSTER_DIR:-$(mktemp -d)}
mkdir -p "$dir"/{bin,log,s3}
dir=$(cd "$dir" && pwd)

pids=()
stop() {
  trap '' INT TERM
  # SeaweedFS is slow to stop, and data that is not kept needs no care.
  local signal=KILL
  [ -z "${CLUSTER_DIR:-}" ] || signal=TERM
  # The last first, so that the ingesters can finish their saves.
  for ((i = ${#pids[@]} - 1; i >= 0; i--)); do
    kill -s $signal "${pids[i]}" 2>/dev/null || true
    wait "${pids[i]}" 2>/dev/null || true
  done
  [ -n "${CLUSTER_DIR:-}" ] || rm -rf "$dir"
}
trap stop EXIT
trap 'exit 130' INT TERM

start() { # NAME COMMAND...
  "${@:2}" >>"$dir/log/$1.log" 2>&1 &
  pids+=($!)
  echo "$1: process $!" >&2
}

await() { # NAME URL
  for _ in $(seq 120); do
    if curl -fs --noproxy '*' -m 2 -o /dev/null "$2"; then return; fi
    kill -0 "${pids[@]}" 2>/dev/null || break
    sleep 0.5
  done
  echo "$1 did not start:" >&2
  tail -n 5 "$dir"/log/*.log >&2
  exit 1
}

secret() { echo "p$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')"; }

[ -n "${TACHO:-}" ] || go build -C "$root" -o "$dir/bin/tacho" ./cmd/tacho
[ -n "${NATS_SERVER:-}" ] || go build -C "$root" -o "$dir/bin/nats-server" github.com/nats-io/nats-server/v2
tacho=${TACHO:-$dir/bin/tacho}

unset AWS_SESSION_TOKEN "${!TACHO_@}"
AWS_SECRET_ACCESS_KEY=$(secret)
export AWS_ACCESS_KEY_ID=tacho AWS_SECRET_ACCESS_KEY
export TACHO_DATA=s3://tacho/cluster TACHO_S3_ENDPOINT=http://127.0.0.1:$((base + 20)) TACHO_LOCAL=$dir/local
start seaweedfs "$weed" server -dir="$dir/s3" -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false \
  -master.raftHashicorp -master.electionTimeout=500ms -master.volumeSizeLimitMB=1024 -volume.max=100 -volume.preStopSeconds=0 \
  -s3 -s3.ip.bind=127.0.0.1 -s3.port=$((base + 20)) -s3.port.grpc=$((base + 21)) -s3.port.iceberg=0 \
  -master.port=$((base + 22)) -master.port.grpc=$((base + 23)) -volume.port=$((base + 24)) -volume.port.grpc=$((base + 25)) \
  -filer.port=$((base + 26)) -filer.port.grpc=$((base + 27))

NATS_ROUTE_PASSWORD=$(secret) NATS_SAMPLER_PASSWORD=$(secret) NATS_INGESTER_PASSWORD=$(secret)
export NATS_ROUTE_PASSWORD NATS_SAMPLER_PASSWORD NATS_INGESTER_PASSWORD
urls() { # USER:PASSWORD FIRST_PORT
  echo "nats://$1@127.0.0.1:$2,nats://$1@127.0.0.1:$(($2 + 1)),nats://$1@127.0.0.1:$(($2 + 2))"
}
routes=$(urls "route:$NATS_ROUTE_PASSWORD" $((base + 11)))
for n in 1 2 3; do
  NATS_NAME=nats$n NATS_LISTEN=127.0.0.1:$((base + n)) NATS_CLUSTER_LISTEN=127.0.0.1:$((base + 10 + n)) \
    NATS_STORE="\"$dir/nats$n\"" NATS_ROUTES="[$routes]" \
    start "nats$n" "${NATS_SERVER:-$dir/bin/nats-server}" -c "$root/deploy/nats/server.conf"
done

await SeaweedFS "$TACHO_S3_ENDPOINT/status"
for n in 1 2; do
  TACHO_NATS=$(urls "ingester:$NATS_INGESTER_PASSWORD" $((base + 1))) \
    start "ingester$n" "$tacho" ingest --replicas 3 --http 127.0.0.1:$((base + 29 + n))
done
for n in 1 2; do await "ingester$n" "http://127.0.0.1:$((base + 29 + n))/readyz"; done

TACHO_NATS=$(urls "sampler:$NATS_SAMPLER_PASSWORD" $((base + 1)))
export TACHO_NATS TACHO_SERVER=http://127.0.0.1:$((base + 30)) TACHO_SPOOL=$dir/spool PATH=$dir/bin:$PATH
if [ $# -gt 0 ]; then
  "$@"
  exit
fi
(umask 077 && declare -p AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY PATH "${!TACHO_@}" >"$dir/env")
echo "Dashboards: $TACHO_SERVER and http://127.0.0.1:$((base + 31))"
echo "In another bash: source $dir/env; tacho send FILE"
echo "The logs are in $dir/log. Ctrl-C stops it."
wait
