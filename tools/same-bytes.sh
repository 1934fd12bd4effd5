#!/usr/bin/env bash
# Compiles cases of testdata natively and under qemu, and fails unless the packages have the same bytes.
# With an argument N, it takes every Nth case, and still all those with strings or tables.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for archive in testdata/cases/*.zip; do unzip -q "$archive" -d "$work/cases"; done
cp -r testdata/digits "$work/cases"
unzip -q testdata/tables.zip -d "$work/saved" -x 'changed/*' 'duplicates/*' 'never_filled/*' # these are refused
unzip -q testdata/loading.zip -d "$work/saved" 'saved_strings/*' 'callable/*'
unzip -q testdata/keras/features.zip -d "$work/keras"

graph_names() {
	ls "$work/cases" | awk -v n="$1" 'NR % n == 0 || $0 == "digits"'
	for family in media sparse tables text; do
		unzip -Z1 "testdata/cases/$family.zip" | cut -d/ -f1
	done
}

# Each line has the arguments for one model.
{
	for name in $(graph_names "${1:-1}" | sort -u); do
		echo "--graphdef cases/$name/$name.pb --info cases/$name/$name.info"
	done
	for name in $(ls "$work/saved"); do
		echo "saved/$name --name saved_$name"
	done
	for expected in "$work"/keras/*/expected_0.npy; do
		name=$(basename "$(dirname "$expected")")
		echo "$(cd "$work" && ls "keras/$name"/model.*) --name keras_$name"
	done
} > "$work/models"

for target in "$(go env GOHOSTARCH):env" s390x:qemu-s390x arm64:qemu-aarch64; do
	arch=${target%:*} runner=${target#*:}
	GOARCH=$arch go build -o "$work/$runner/" ./cmd/tf2nnpkg
	(cd "$work" && xargs -P "$(nproc)" -L 1 "$runner" "$runner/tf2nnpkg" --quiet -o "$runner/packages" < models)
	diff -r "$work/env/packages" "$work/$runner/packages"
	echo "$arch: the same bytes for $(wc -l < "$work/models") models"
done
