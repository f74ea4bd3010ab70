#!/usr/bin/env bash
# Prints the licences of the code that is linked into tacho for GOOS and GOARCH.
# It fails if a module has none.
set -euo pipefail
cd "$(dirname "$0")/.."
export LC_ALL=C CGO_ENABLED=0

licences() {
  find "$1" -maxdepth 1 -type f ! -name '*.go' \( -iname '*licen[sc]e*' -o -iname 'copying*' -o -iname 'notice*' -o -iname 'patents*' \) | sort
}

# show NAME DIR prints the licences in one folder.
show() {
  licences "$2" | while IFS= read -r file; do
    printf '\n======== %s: %s\n\n' "$1" "${file##*/}"
    cat "$file"
  done
}

echo "Tacho is built with the following software."
show "Go $(go env GOVERSION)" "$(go env GOROOT)"

# A package can have a licence of its own, beside its module's.
go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}} module {{.Dir}}
{{if ne .Dir $.Dir}}{{$.ImportPath}} {{.Version}} package {{$.Dir}}{{end}}{{end}}{{end}}' ./cmd/tacho |
  grep . | sort -u | while read -r name version kind dir; do
  if [ "$kind" = module ] && [ -z "$(licences "$dir")" ]; then
    echo "notices.sh: $name $version has no licence file" >&2
    exit 1
  fi
  show "$name $version" "$dir"
done
