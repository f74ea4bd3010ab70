#!/usr/bin/env bash
# archives.sh FOLDER VERSION checks each archive of a release, and runs the demo
# from the one for this machine.
release=$(realpath "$1") version=$2
# shellcheck source=deploy/check/common.sh
. "$(dirname "$0")/common.sh"

commit=$(git rev-parse --short=12 HEAD)
(cd "$release" && sha256sum --check --quiet SHA256SUMS)
while read -r _ file; do
  case $file in
  *.zip) unzip -q "$release/$file" -d "$scratch" && name=${file%.zip} program=tacho.exe ;;
  *.tar.gz) tar -xf "$release/$file" -C "$scratch" && name=${file%.tar.gz} program=tacho ;;
  *) continue ;;
  esac
  IFS=_ read -r _ _ os arch <<<"$name"
  built=$(go version -m "$scratch/$name/$program")
  expect "$file" "GOOS=${os/macos/darwin}" "$built"
  expect "$file" "GOARCH=$arch" "$built"
  for text in "$version" "$commit"; do
    grep -qaF "$text" "$scratch/$name/$program" || fail "the program in $file lacks $text"
  done
  for want in LICENSE README.md docs/operations.md clients/cpp/tacho.hpp proto/batch.proto; do
    cmp "$want" "$scratch/$name/$want"
  done
  while read -r module; do
    grep -qF "======== $module:" "$scratch/$name/THIRD-PARTY-NOTICES" || fail "$file lacks the licence of $module"
  done < <(awk '$1 == "dep" { print $2, $3 }' <<<"$built")
done <"$release/SHA256SUMS"

check_demo "$scratch/tacho_${version#v}_linux_$(go env GOARCH)/tacho" "^tacho $version \(commit $commit"
