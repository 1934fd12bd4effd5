#!/usr/bin/env bash
# Compiles cases of testdata natively and under qemu, and fails unless the packages have the same bytes.
# With an argument N, it takes every Nth case.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for archive in testdata/cases/*.zip; do unzip -q "$archive" -d "$work/cases"; done
cp -r testdata/digits "$work/cases"

for target in "$(go env GOHOSTARCH):env" s390x:qemu-s390x arm64:qemu-aarch64; do
	arch=${target%:*} runner=${target#*:}
	GOARCH=$arch go build -o "$work/$runner/" ./cmd/tf2nnpkg
	ls "$work/cases" | awk -v n="${1:-1}" 'NR % n == 0 || $0 == "digits"' |
		xargs -P "$(nproc)" -I NAME "$runner" "$work/$runner/tf2nnpkg" --quiet \
			--graphdef "$work/cases/NAME/NAME.pb" --info "$work/cases/NAME/NAME.info" -o "$work/$runner/packages"
	diff -r "$work/env/packages" "$work/$runner/packages"
	echo "$arch: the same bytes"
done
