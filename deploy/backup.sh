#!/usr/bin/env bash
# Copies a data folder that is in use to a new folder. Files that an earlier
# backup already has become hard links to it. It needs rsync.
set -euo pipefail

fail() { echo "backup.sh: $1" >&2; exit "${2:-1}"; }

[[ $# == 2 || $# == 3 ]] || fail "usage: backup.sh DATA NEW-FOLDER [EARLIER-BACKUP]" 2
data=$(realpath -m -- "$1") backup=$(realpath -m -- "$2")
[ -d "$data/sessions" ] || fail "$1 is not a Tacho data folder"
[ ! -e "$backup" ] || fail "$2 exists already"
command -v rsync >/dev/null || fail "rsync is not installed"
# Two versions of a file can have one size and one second.
options=(--archive --prune-empty-dirs --modify-window=-1)
if [ $# = 3 ]; then
  [ -d "$3/sessions" ] || fail "$3 is not a backup"
  options+=(--link-dest="$(realpath -- "$3")")
fi
partial=$backup.partial
mkdir -m 700 -- "$partial"

copied=(--exclude=/nats --exclude=/tmp --exclude=/locks --exclude='/catalog*.db*' --exclude=/sessions/.probe)
# Without these, a restored ingester looks at every session for results that it has not sent.
copied+=(--exclude='/outbox/*/seen.json')
# A restore must not bring back a login that has been ended since.
copied+=(--exclude=/logins)

# copy takes the files that match, unless an earlier pass had its turn at them.
copy() {
  # 24 says that a file went away meanwhile, as in a purge.
  rsync "${options[@]}" "${copied[@]}" --include='*/' "${@/#/--include=}" --exclude='*' "$data/" "$partial/" || [ $? = 24 ]
  copied+=("${@/#/--exclude=}")
}

# Each file is copied before those that it refers to, which is the reverse of
# the order of writing. So the copy can be behind its inputs, which an ingester
# mends, but is never ahead of them, which would be damage.
copy '/sessions/*/session.json'
# An early edit is removed once the journal has it, so it goes before the journal.
copy '/sessions/*/early/*'
copy '/sessions/*/'{curves.bin,scene.bin,events.json,performance.json}
copy '/sessions/*/journal/*'
copy '/sessions/*/batches/*'
copy '/sessions/*/'{drive.json,origin.json}
copy '/sessions/**'
# Tombstones come last, to cover any session that was purged while it was copied.
copy '*'

mkdir -p "$partial/sessions"
sync --file-system "$partial"
mv -T -- "$partial" "$backup"
