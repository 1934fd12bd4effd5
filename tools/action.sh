#!/usr/bin/env bash
# The step of action.yml that compiles and checks. Its settings come in the environment, so that none is read as shell.
set -euo pipefail

wrong_call() {
	echo "$1" >&2
	exit 2
}

# add PREFIX LINES appends an argument for each line, without the spaces around it, and with the model's name filled in.
add() {
	local line
	while read -r line; do
		line=${line//\{name\}/"$name"}
		[ -z "$line" ] || arguments+=("$1$line")
	done <<<"${2//$'\r'/}"
}

is_given() {
	[[ $1 = *[![:space:]]* ]]
}

is_run_asked() {
	is_given "${INPUTS:-}${EXPECT:-}${TOLERANCE:-}${INTEGER_TOLERANCE:-}" || [ "$MAX_FALLBACKS" != -1 ]
}

# check_settings refuses the settings with which a gate would pass without having tested anything.
check_settings() {
	if [ -n "${EXPECT:-}" ] && ! is_given "$EXPECT"; then
		wrong_call "expect has only blank lines, so nothing would be compared; name the expected files, or leave it out"
	fi
	if is_given "${TRUTH:-}${MAX_ACCURACY_DROP:-}${DIFF_FLAGS:-}" && ! is_given "${BASELINE:-}"; then
		wrong_call "truth, max-accuracy-drop and diff-flags are for a comparison; give baseline too"
	fi
	if is_given "${MODELS:-}" && is_given "${GRAPHDEF:-}${SAVED_MODEL:-}"; then
		wrong_call "models stands in for graphdef and saved-model; give that or those"
	fi
	if grep -Eq '^\s*--check(=.*)?\s*$' <<<"${FLAGS:-}"; then
		if is_run_asked || is_given "${BASELINE:-}${TEST_INPUT:-}"; then
			wrong_call "--check writes no package, so the run would test an earlier one; take it out of flags"
		fi
	fi
}

# name_of PATH gives a file's name without its ending, or a folder's name (its parent's, for a version number).
name_of() {
	local base
	base=$(basename -- "$1")
	if [ ! -d "$1" ]; then
		base=${base%.*}
	elif [[ $base =~ ^[0-9]+$ ]]; then
		base=$(basename -- "$(dirname -- "$1")")
	fi
	printf '%s\n' "$base"
}

# fail STATUS keeps the first failure for the end, so that every model is reported.
fail() {
	[ "$status" != 0 ] || status=$1
}

# reported KIND COMMAND... runs a command, with its Markdown in the step's summary, and its JSON in a file and the log.
reported() {
	local json=$reports/$name.$1.json code=0
	shift
	rm -f -- "$json"
	"$@" --markdown "--json-file=$json" "${arguments[@]}" >>"$summary" || code=$?
	[ ! -e "$json" ] || cat -- "$json"
	fail "$code"
	return "$code"
}

# compile MODEL takes a line of models, or "" for the model of graphdef or saved-model.
compile() {
	arguments=(--target "$TARGET" --min-nnpa-share "$MIN_NNPA_SHARE")
	add --output= "$OUTPUT"
	add --graphdef= "${GRAPHDEF:-}"
	add --saved-model= "${SAVED_MODEL:-}"
	if [[ $1 = *.pb || $1 = *.pbtxt ]] && [ -e "${1%.*}.info" ]; then
		arguments+=("--info=${1%.*}.info")
	fi
	add --info= "${INFO:-}"
	add --test-input= "${TEST_INPUT:-}"
	add "" "${FLAGS:-}"
	arguments+=(--json=false) # the JSON goes to a file, whatever the flags say
	[ -z "$1" ] || arguments+=(-- "$1")
	reported compile tf2nnpkg
}

# run PACKAGE checks the outputs and the fallbacks. The summary has nnrun's messages as a block of code.
run() {
	local code=0 messages verdict=passed
	arguments=(--json "--max-fallbacks=$MAX_FALLBACKS")
	add --input= "${INPUTS:-}"
	add --expect= "${EXPECT:-}"
	add --tolerance= "${TOLERANCE:-}"
	add --integer-tolerance= "${INTEGER_TOLERANCE:-}"
	messages=$(nnrun "${arguments[@]}" -- "$1" 2>&1 >"$reports/$name.run.json") || code=$?
	printf '%s\n' "$messages"
	cat -- "$reports/$name.run.json"
	[ "$code" = 0 ] || verdict=failed
	printf '### nnrun: %s\n\n    %s\n\n' "$verdict" "${messages//$'\n'/$'\n'    }" >>"$summary"
	fail "$code"
}

compare_with_baseline() {
	arguments=("--junit=$reports/$name.diff.xml")
	add --input= "${INPUTS:-}"
	add --truth= "${TRUTH:-}"
	add --max-accuracy-drop= "${MAX_ACCURACY_DROP:-}"
	add "" "${DIFF_FLAGS:-}"
	arguments+=(--)
	add "" "$BASELINE"
	arguments+=("$1")
	reported diff nnrun diff || true
}

run_own_test() {
	arguments=("--junit=$reports/$name.test.xml" -- "$1")
	reported test nnrun test || true
}

# keep_package PACKAGE adds it to the outputs, of which package and sha256 are the first model's.
keep_package() {
	if grep -Fxq -- "$1" <<<"$packages"; then
		wrong_call "two models were written to $1; put {name} in output, and take --name out of flags"
	fi
	if [ "$name" = "${names[0]}" ]; then
		jq -r '"package=\(.package)", "sha256=\(.sha256)"' <"$reports/$name.compile.json" >>"$GITHUB_OUTPUT"
	fi
	packages+=$1$'\n'
}

check_model() {
	local package
	compile "$1" || return 0
	package=$(jq -r .package <"$reports/$name.compile.json")
	keep_package "$package"
	if is_run_asked; then
		run "$package"
	fi
	if is_given "${BASELINE:-}"; then
		compare_with_baseline "$package"
	fi
	if is_given "${TEST_INPUT:-}"; then
		run_own_test "$package"
	fi
}

# list_models fills models and names.
list_models() {
	local model twice
	name=""
	arguments=()
	add "" "${MODELS:-}"
	if [ ${#arguments[@]} = 0 ]; then
		models=("")
		names=("$(name_of "${GRAPHDEF:-${SAVED_MODEL:-model}}")")
		return
	fi
	models=("${arguments[@]}")
	names=()
	for model in "${models[@]}"; do
		names+=("$(name_of "$model")")
	done
	twice=$(printf '%s\n' "${names[@]}" | sort | uniq -d)
	[ -z "$twice" ] || wrong_call "two models have the name $twice; rename one, or give each a step of its own"
}

# Until the end of the script, the runner takes no line of the log for a command, whatever names a model holds.
exec 2>&1
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$token"
trap 'echo "::$token::"' EXIT

check_settings
list_models
summary=${GITHUB_STEP_SUMMARY:-/dev/null}
reports=${REPORTS:-$(mktemp -d "${RUNNER_TEMP:-/tmp}/reports.XXXXXX")}
mkdir -p -- "$reports"
echo "reports=$reports" >>"$GITHUB_OUTPUT"

status=0
packages=""
for i in "${!models[@]}"; do
	name=${names[i]}
	check_model "${models[i]}"
done
printf 'packages<<%s\n%s%s\n' "$token" "$packages" "$token" >>"$GITHUB_OUTPUT"
exit "$status"
