# What the checks share. Each has a scratch folder, and stops what it started.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
unset "${!TACHO_@}"

scratch=$(mktemp -d)
server=''
clean_up() {
  [ -z "$server" ] || kill "$server" 2>/dev/null || true
  wait
  chmod -R u+w "$scratch"
  rm -rf "$scratch"
}
trap clean_up EXIT

fail() { echo "${0##*/}: $*" >&2; exit 1; }

# expect WHAT PATTERN TEXT
expect() { grep -qE -- "$2" <<<"$3" || fail "$1 lacks $2: ${3:0:2000}"; }

# start PATTERN COMMAND... runs a service in an empty folder, on free loopback
# ports, until it prints PATTERN. It sets http and nats to its addresses.
start() {
  local pattern=$1 deadline=$((SECONDS + 180))
  shift
  : >"$scratch/log"
  # Without --foreground it passes a signal on twice, and a second one ends Tacho at once.
  (cd "$(mktemp -d -p "$scratch")" && exec timeout --foreground 300 "$@" --listen 127.0.0.1:0 --http 127.0.0.1:0) >>"$scratch/log" 2>&1 &
  server=$!
  until grep -q "$pattern" "$scratch/log"; do
    if ! kill -0 "$server" 2>/dev/null || ((SECONDS > deadline)); then
      fail "$* did not start: $(cat "$scratch/log")"
    fi
    sleep 0.1
  done
  http=$(grep -om1 'http://127[0-9.:]*' "$scratch/log")
  # shellcheck disable=SC2034 # for the caller
  nats=$(grep -om1 'nats://127[0-9.:]*' "$scratch/log")
}

stop() {
  kill "$server"
  wait "$server" || fail "the service ended with $?: $(cat "$scratch/log")"
  server=''
}

get() { curl --fail --silent --show-error --noproxy '*' --max-time 60 "$http$1"; }

# visit_demo fetches what a browser would, from the results to a replay's video.
visit_demo() {
  local page id asset assets seen=' '
  page=$(get /)
  expect "the results page" 'Simulated town drive' "$page"
  id=$(grep -oE '/sessions/sim-[a-z0-9-]+' <<<"$page" | sed -n '1s|.*/||p')
  page=$(get "/sessions/$id/replay")
  expect "the replay page" '/static/replay\.js' "$page"
  mapfile -t assets < <(grep -oE '/static/[a-z]+\.[a-z]+' <<<"$page")
  while ((${#assets[@]})); do
    asset=${assets[0]} assets=("${assets[@]:1}")
    [[ $seen != *" $asset "* ]] || continue
    seen+="$asset "
    get "$asset" >"$scratch/asset"
    cmp "$scratch/asset" "internal/pages$asset"
    mapfile -t -O "${#assets[@]}" assets < <(sed -n 's|.* from "\./\(.*\)";$|/static/\1|p' "$scratch/asset")
  done
  expect "the scripts that were imported" /static/camera.js "$seen"
  expect "the curves" '"speed"' "$(get "/api/v1/sessions/$id/curves")"
  get "/api/v1/sessions/$id/videos/main/play" >"$scratch/video"
  expect "the video" '1a 45 df a3' "$(od -An -tx1 -N4 "$scratch/video")"
}

# check_demo PROGRAM VERSION-PATTERN
check_demo() {
  expect "tacho version" "$2" "$("$1" version)"
  start 'drives are ready' "$1" demo
  visit_demo
  stop
}
