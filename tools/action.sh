#!/usr/bin/env bash
# The step of action.yml that compiles and checks. Its settings come in the environment, so that none is read as shell.
set -euo pipefail

# add PREFIX LINES appends an argument for each line.
add() {
	while IFS= read -r line; do
		[ -z "$line" ] || arguments+=("$1$line")
	done <<<"$2"
}

arguments=(--json -o "$OUTPUT" --target "$TARGET" --min-nnpa-share "$MIN_NNPA_SHARE")
add --graphdef= "${GRAPHDEF:-}"
add --saved-model= "${SAVED_MODEL:-}"
add --info= "${INFO:-}"
add "" "${FLAGS:-}"
summary=$(tf2nnpkg "${arguments[@]}")
echo "$summary"
jq -r '"package=\(.package)", "sha256=\(.sha256)"' <<<"$summary" >>"$GITHUB_OUTPUT"

if [ -n "${INPUTS:-}${EXPECT:-}" ] || [ "$MAX_FALLBACKS" != -1 ]; then
	arguments=(--max-fallbacks "$MAX_FALLBACKS")
	add --input= "${INPUTS:-}"
	add --expect= "${EXPECT:-}"
	nnrun "${arguments[@]}" -- "$(jq -r .package <<<"$summary")"
fi
