#!/usr/bin/env bash
# Compiles the cases of testdata natively and under qemu, and fails unless the packages have the same bytes.
# Then runs the demo with both commands built for each other architecture.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for archive in testdata/cases/*.zip; do unzip -q "$archive" -d "$work/cases"; done
cp -r testdata/digits "$work/cases"

for target in "$(go env GOHOSTARCH):env" s390x:qemu-s390x arm64:qemu-aarch64; do
	arch=${target%:*} runner=${target#*:}
	GOARCH=$arch go build -o "$work/$runner/" ./cmd/tf2nnpkg ./cmd/nnrun
	ls "$work/cases" | xargs -P "$(nproc)" -I NAME "$runner" "$work/$runner/tf2nnpkg" --quiet \
		--graphdef "$work/cases/NAME/NAME.pb" --info "$work/cases/NAME/NAME.info" -o "$work/$runner/packages"
	diff -r "$work/env/packages" "$work/$runner/packages"
	for device in cpu emulator; do
		"$runner" "$work/$runner/nnrun" "$work/$runner/packages/digits" --quiet --device $device \
			-i testdata/digits/input_0.npy --expect testdata/digits/expected_0.npy >/dev/null
	done
	echo "$arch: the same bytes, and the demo's right answer"
done
