#!/usr/bin/env bash
# Ships models as zip archives with tests, natively and under qemu-s390x. It fails unless both give the same bytes,
# and unless the native archives pass `nnrun test` on s390x.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -o "$work/env/" ./cmd/tf2nnpkg ./cmd/nnrun
GOARCH=s390x go build -o "$work/qemu-s390x/" ./cmd/tf2nnpkg ./cmd/nnrun
unzip -q testdata/tables.zip 'assets/*' -d "$work"

# ship NAME ARGUMENTS... compiles a model on both machines.
ship() {
	local name=$1 runner
	shift
	for runner in env qemu-s390x; do
		"$runner" "$work/$runner/tf2nnpkg" --quiet "$@" -o "$work/$runner/$name.zip"
		"$runner" "$work/$runner/nnrun" inspect "$work/env/$name.zip" | grep '^sha256' >"$work/$runner/digest"
	done
	cmp "$work/env/$name.zip" "$work/qemu-s390x/$name.zip"
	cmp "$work/env/digest" "$work/qemu-s390x/digest"
	echo "$name.zip: the same bytes"
}

ship digits testdata/digits/digits.pb --info testdata/digits/digits.info --test-input testdata/digits/input_0.npy
inputs=()
for file in "$work"/assets/input_*.npy; do inputs+=(--test-input "$file"); done
ship words "$work/assets" "${inputs[@]}"

for device in emulator cpu; do
	qemu-s390x "$work/qemu-s390x/nnrun" test --device "$device" "$work"/env/*.zip
done
