#!/usr/bin/env bash
# systemd.sh PACKAGE checks the units without starting them, and holds their
# limits against a trace of the packaged program at work.
package=$(realpath "$1")
# shellcheck source=deploy/check/common.sh
. "$(dirname "$0")/common.sh"

unit=deploy/systemd/tacho.service tacho=$scratch/root/usr/bin/tacho
dpkg-deb -x "$package" "$scratch/root"
for file in deploy/systemd/*; do
  sed "s|=/usr/bin/tacho|=$tacho|" "$file" >"$scratch/${file##*/}"
done
# It only warns of a setting that it does not know.
complaints=$(systemd-analyze verify "$scratch"/tacho*.{service,timer} 2>&1) || fail "$complaints"
[[ $complaints != *tacho* ]] || fail "$complaints"
systemd-analyze security --offline=true --threshold=15 "$unit" | tail -1

# calls prints the system calls in groups such as @system-service.
calls() {
  local name
  for name; do
    if [[ $name == @* ]]; then
      # shellcheck disable=SC2046 # a word for each member
      calls $(systemd-analyze syscall-filter "$name" | awk 'NR > 1 && $1 !~ /^#/ { print $1 }')
    else
      echo "$name"
    fi
  done
}
read -ra allowed < <(sed -n 's/^SystemCallFilter=@/@/p' "$unit")
read -ra denied < <(sed -n 's/^SystemCallFilter=~//p' "$unit")
comm -23 <(calls "${allowed[@]}" | sort -u) <(calls "${denied[@]}" | sort -u) >"$scratch/allowed"

# SQLite calls fchown only as root, which the service never is.
as_user=()
[ "$(id -u)" != 0 ] || as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
chmod 755 "$scratch"
mkdir -m 777 "$scratch/open"
start 'drives are ready' "${as_user[@]}" strace -DDD -f -qq -s 0 -o "$scratch/open/trace" "$tacho" demo --data "$scratch/open/data"
visit_demo
get /metrics >/dev/null
"$tacho" export curves -o "$scratch/curves.parquet" --server "$http"
read -ra purge < <(sed -n 's|^ExecStart=/usr/bin/tacho ||p' deploy/systemd/tacho-purge.service)
expect "the timer's command" 'purged: 0' "$("$tacho" "${purge[@]}" --server "$http" 2>&1)"
"$tacho" sessions delete --older-than 1d --purge --server "$http" >/dev/null
stop

trace=$scratch/open/trace
used=$(sed -nE 's/^[0-9]+ +([a-z0-9_]+)\(.*/\1/p' "$trace" | sort -u)
expect "the trace" '^fsync$' "$used"
forbidden=$(comm -23 - "$scratch/allowed" <<<"$used")
[ -z "$forbidden" ] || fail "the unit forbids $forbidden"
sed -nE 's/.* socket(pair)?\((AF_[A-Z0-9]+).*/\2/p' "$trace" | sort -u | while read -r family; do
  expect RestrictAddressFamilies "\b$family\b" "$(grep ^RestrictAddressFamilies= "$unit")"
done
if grep PROT_EXEC "$trace"; then
  fail "MemoryDenyWriteExecute may forbid these"
fi
if grep -E 'openat\(.*O_(WRONLY|RDWR)|mkdirat\(' "$trace" | grep -vE "\"($scratch/open/data|/tmp/|/var/tmp/)"; then
  fail "ProtectSystem forbids these writes"
fi
echo "The unit allows all $(wc -l <<<"$used") system calls that the program made."
