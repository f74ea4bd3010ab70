#!/usr/bin/env bash
# Builds a release from this checkout: an archive for each target, a Debian
# package for each Linux one, and SHA256SUMS. One commit and one Go version
# always give the same bytes. It needs git, GNU tar, zip and dpkg-deb.
#
#   deploy/release.sh VERSION [FOLDER]     The default folder is dist/VERSION.
#   TARGETS="linux/amd64" deploy/release.sh v1.2.3
set -euo pipefail

fail() { echo "release.sh: $1" >&2; exit "${2:-1}"; }

[[ $# == 1 || $# == 2 ]] || fail "usage: release.sh VERSION [FOLDER]" 2
[[ $1 =~ ^v?[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?$ ]] || fail "$1 is not a version such as v1.2.3 or v1.2.3-rc.1" 2
number=${1#v}
root=$(realpath "$(dirname "$0")/..")
out=$(realpath -m -- "${2:-$root/dist/v$number}")
[ -z "$(ls -A "$out" 2>/dev/null)" ] || fail "$out is not empty"
read -ra targets <<<"${TARGETS:-linux/amd64 linux/arm64 windows/amd64 windows/arm64 darwin/amd64 darwin/arm64}"

cd "$root"
umask 022
commit=$(git rev-parse --short=12 HEAD)
if [ -n "$(git status --porcelain)" ]; then
  commit+=-dirty
  echo "release.sh: the checkout has changes that are not committed" >&2
fi
SOURCE_DATE_EPOCH=$(git log -1 --format=%ct)
export SOURCE_DATE_EPOCH TZ=UTC LC_ALL=C CGO_ENABLED=0
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$out"

# stage fills a folder with what a user gets, for GOOS and GOARCH.
stage() {
  local cli=github.com/tacho-telemetry/tacho/internal/cli
  mkdir "$1"
  go build -trimpath -buildvcs=false -o "$1/" -ldflags "-s -w -X $cli.releaseVersion=v$number -X $cli.releaseCommit=$commit" ./cmd/tacho
  deploy/notices.sh >"$1/THIRD-PARTY-NOTICES"
  git ls-files -z LICENSE README.md docs examples proto clients deploy ':!clients/*_test.go' ':!clients/testdata' \
    ':!deploy/check' ':!deploy/debian' ':!deploy/Dockerfile' ':!deploy/release.sh' ':!deploy/notices.sh' |
    xargs -0 cp --parents -t "$1"
  chmod -R u=rwX,go=rX "$1"
  find "$1" -exec touch -d "@$SOURCE_DATE_EPOCH" {} +
}

for target in "${targets[@]}"; do
  export GOOS=${target%/*} GOARCH=${target#*/}
  name=tacho_${number}_${GOOS/darwin/macos}_$GOARCH
  stage "$work/$name"
  if [ "$GOOS" = windows ]; then
    (cd "$work" && find "$name" -type f | sort | zip -qX "$out/$name.zip" -@)
  else
    tar -C "$work" --sort=name --format=gnu --owner=0 --group=0 --numeric-owner -c "$name" | gzip -n >"$out/$name.tar.gz"
  fi
  if [ "$GOOS" = linux ]; then
    deploy/debian/build.sh "$work/$name" "$number" "$GOARCH" "$out"
  fi
done

cd "$out"
sha256sum tacho_* | tee SHA256SUMS
