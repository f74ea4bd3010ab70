#!/usr/bin/env bash
# image.sh VERSION runs the Dockerfile's build command without Docker, on the
# files that .dockerignore lets through, and then the demo from what it built.
version=$1
# shellcheck source=deploy/check/common.sh
. "$(dirname "$0")/common.sh"

npx --yes dockerfile-utils@0.16.3 lint deploy/Dockerfile

mkdir "$scratch/src"
# shellcheck disable=SC2046 # the lines are patterns for the shell to expand
cp -r --parents $(sed -n 's/^!//p' .dockerignore) "$scratch/src"
build=$(sed -n '/^RUN mkdir/,/^$/p' deploy/Dockerfile)
(cd "$scratch/src" && VERSION=$version COMMIT=abc sh -ec "${build#RUN }")
check_demo "$scratch/src/image/usr/bin/tacho" "^tacho $version \(commit abc,"
