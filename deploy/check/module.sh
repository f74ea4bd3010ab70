#!/usr/bin/env bash
# module.sh VERSION tags a clone of the last commit, and uses that as the Go
# module: "go install" gives the demo, and another module's sampler sends a drive.
version=$1
# shellcheck source=deploy/check/common.sh
. "$(dirname "$0")/common.sh"

module=github.com/tacho-telemetry/tacho
git init -q --bare "$scratch/tacho.git"
git -C "$scratch/tacho.git" fetch -q --update-shallow "$PWD" "HEAD:refs/tags/$version"
git -C "$scratch/tacho.git" branch released "$version"
git -C "$scratch/tacho.git" symbolic-ref HEAD refs/heads/released
go mod download
downloads=$(go env GOMODCACHE)/cache/download

# This go reaches no network, and leaves the made-up version in a module cache of
# its own. Dependencies come from the usual cache, which go.sum has checked.
# -trimpath lets it use what the release compiled.
local_go() {
  GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$scratch/tacho.git.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
    GOPRIVATE=${module%/*} GOPROXY="file://$downloads" GOSUMDB=off GOMODCACHE=$scratch/modules GOBIN=$scratch/bin \
    GOFLAGS=-trimpath CGO_ENABLED=0 go "$@"
}

mkdir "$scratch/simulator"
local_go -C "$scratch/simulator" install "$module/cmd/tacho@$version"
check_demo "$scratch/bin/tacho" "^tacho $version \("

cp examples/gameloop/main.go "$scratch/simulator/"
local_go -C "$scratch/simulator" mod init simulator
local_go -C "$scratch/simulator" get "$module/sampler@$version"
local_go -C "$scratch/simulator" install .
linked=$(local_go -C "$scratch/simulator" list -deps .)
expect "the simulator's packages" "^$module/sampler$" "$linked"
if grep -E "nats-server|sqlite|parquet|minio|prometheus|^$module/internal/(broker|catalog|export|ingest|store|api|pages)" <<<"$linked"; then
  fail "the sampler pulls in these packages of the server"
fi

start listening "$scratch/bin/tacho" ingest
expect "the simulator's output" 'saved .* with 16 samples' "$(TACHO_SPOOL=$scratch/spool "$scratch/bin/simulator" -nats "$nats" -length 250ms)"
expect "the sessions" 'sim-example .* complete' "$("$scratch/bin/tacho" sessions list --server "$http")"
stop
