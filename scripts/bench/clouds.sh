#!/bin/bash
# Measures keelyard and OpenTofu side by side against the fake clouds, and prints Markdown tables.
# Usage: clouds.sh BINARY_DIRECTORY OPENTOFU_DIRECTORY
# The variables below choose what is run. bench/README.md gives the method.
set -euo pipefail

: "${TARGETS=eks gke}"
: "${POOLS=1 20 200}"
: "${RUNS:=9}" "${TOFU_RUNS:=3}" "${TOFU_LARGE_RUNS:=1}"
: "${APPLY_POOLS:=3}" "${APPLY_RUNS:=3}" "${TOFU_APPLY_RUNS:=1}"
: "${CLUSTERS:=20}"
: "${LATENCY_MS:=50}" "${OPERATION_MS:=5000}"
# With this many pools or more, TOFU_LARGE_RUNS replaces TOFU_RUNS.
large=100

fail() {
    echo "$*" >&2
    exit 1
}

(($# == 2)) || fail "Usage: clouds.sh BINARY_DIRECTORY OPENTOFU_DIRECTORY"
scripts=$(dirname "$(realpath "$0")")
bench=$scripts/../../bench
programs=$(realpath "$1")
tofu=$(realpath --canonicalize-missing "$2")
declare -A cloud_of=([eks]=aws [gke]=google)
for target in $TARGETS; do
    [[ -v cloud_of[$target] ]] || fail "TARGETS takes eks and gke, not $target."
    for program in keelyard "fake-${cloud_of[$target]}"; do
        [[ -x $programs/$program ]] || fail "$programs has no $program. Build the workspace first."
    done
done
for count in $POOLS "$APPLY_POOLS"; do
    [[ $count =~ ^[1-9][0-9]*$ ]] || fail "$count is not a number of pools."
done
for name in {,TOFU_,TOFU_LARGE_,APPLY_,TOFU_APPLY_}RUNS CLUSTERS LATENCY_MS OPERATION_MS; do
    [[ ${!name} =~ ^(0|[1-9][0-9]*)$ ]] || fail "$name must be a whole number, not ${!name}."
done
"$scripts/install-tofu.sh" "$tofu"

# Each tool has a fake of its own, so that neither has to list the other's resources.
declare -A fakes urls
work=$(mktemp -d)
trap 'kill "${fakes[@]}" 2>/dev/null || true; rm -rf "$work"' EXIT
printf 'provider_installation {\n  filesystem_mirror { path = "%s" }\n}\n' "$tofu/plugins" >"$work/tofurc"

# Usage: isolated TOOL COMMAND...
# Any request that is not for the tool's fake goes to a proxy port where nothing listens.
# GCE metadata requests go to the fake, which rejects them, because the provider would retry a closed port.
isolated() {
    local url=${urls[$1]} nowhere=127.0.0.1:1
    env -i --chdir "$work/$1" PATH="$PATH" HOME="$work/$1" \
        HTTP_PROXY="http://$nowhere" HTTPS_PROXY="http://$nowhere" NO_PROXY=127.0.0.1 \
        AWS_ENDPOINT_URL="$url" AWS_ACCESS_KEY_ID=dummy AWS_SECRET_ACCESS_KEY=dummy \
        AWS_EC2_METADATA_DISABLED=true GCE_METADATA_HOST="${url#http://}" \
        KEELYARD_GOOGLE_ENDPOINT="$url" GOOGLE_OAUTH_ACCESS_TOKEN=dummy \
        CHECKPOINT_DISABLE=1 TF_CLI_CONFIG_FILE="$work/tofurc" TF_CLI_ARGS=-no-color TF_INPUT=0 \
        TF_VAR_endpoint="$url" "${@:2}"
}

give_up() {
    tail -n 40 "$work/output" >&2
    fail "This command failed on $target: ${*:2}"
}

# Usage: unmeasured TOOL COMMAND...
unmeasured() {
    isolated "$@" >"$work/output" 2>&1 || give_up "$@"
}

# Usage: measured plan|apply POOLS TOOL COMMAND...
measured() {
    local action=$1 pools=$2 tool=$3 before usage
    before=$(wc -l <"$work/$tool/calls")
    usage=$(isolated "$tool" "$scripts/measure.sh" "$work/output" "${@:4}") || give_up "${@:3}"
    tail -n "+$((before + 1))" "$work/$tool/calls" |
        jq --slurp --compact-output --from-file "$bench/run.jq" --argjson usage "$usage" \
            --arg target "$target" --arg action "$action" --argjson pools "$pools" --arg tool "$tool" \
            >>"$work/runs"
}

# Usage: start_afresh TOOL OPERATION_MS
start_afresh() {
    local tool=$1 server url
    [[ ! -v fakes[$tool] ]] || kill "${fakes[$tool]}"
    rm -rf "${work:?}/$tool"
    mkdir "$work/$tool"
    exec {server}< <(exec "$programs/fake-${cloud_of[$target]}" --latency "$LATENCY_MS" \
        --operation-time "$2" --log "$work/$tool/calls")
    fakes[$tool]=$!
    read -r url <&"$server"
    exec {server}<&-
    urls[$tool]=$url
    [[ $tool != tofu ]] || init_tofu
}

init_tofu() {
    local cloud=${cloud_of[$target]} directories
    cp "$bench/$target"/*.tf "$work/tofu"
    # A provider's address is its path in the mirror, and conda-forge's is not OpenTofu's default.
    directories=("$tofu"/plugins/*/hashicorp/"$cloud")
    jq --null-input --arg cloud "$cloud" --arg source "${directories[0]#"$tofu/plugins/"}" \
        '{terraform: {required_providers: {($cloud): {$source}}}}' >"$work/tofu/providers.tf.json"
    unmeasured tofu "$tofu/bin/tofu" init
}

write_cluster_file() {
    {
        cat "$bench/$target/keelyard.yaml"
        seq --format '  pool%.0f: {size: {min: 1, max: 3}, maxPods: 20, labels: {a: b}}' "$1"
    } >"$work/keelyard/keelyard.yaml"
}

keelyard_apply=(keelyard "$programs/keelyard" apply keelyard.yaml --cloud-only --yes)
tofu_apply=(tofu "$tofu/bin/tofu" apply -auto-approve)
# Both commands fail if the plan is not empty.
keelyard_plan=(keelyard "$programs/keelyard" plan keelyard.yaml --cloud-only --exit-code)
tofu_plan=(tofu "$tofu/bin/tofu" plan -detailed-exitcode)

measure_plans() {
    local pools run tofu_runs
    # OpenTofu's cluster grows from one size to the next, because its providers are slow to create a cluster.
    start_afresh tofu 0
    for pools in $POOLS; do
        echo "$target: plans of $pools pools" >&2
        tofu_runs=$((pools < large ? TOFU_RUNS : TOFU_LARGE_RUNS))
        start_afresh keelyard 0
        write_cluster_file "$pools"
        unmeasured "${keelyard_apply[@]}"
        ((tofu_runs == 0)) || unmeasured "${tofu_apply[@]}" -var "pools=$pools" -parallelism=100
        for ((run = 0; run < RUNS || run < tofu_runs; run++)); do
            ((run >= RUNS)) || measured plan "$pools" "${keelyard_plan[@]}"
            ((run >= tofu_runs)) || measured plan "$pools" "${tofu_plan[@]}" -var "pools=$pools"
        done
    done
}

measure_applies() {
    local run
    for ((run = 0; run < APPLY_RUNS || run < TOFU_APPLY_RUNS; run++)); do
        echo "$target: a first apply of $APPLY_POOLS pools" >&2
        if ((run < APPLY_RUNS)); then
            start_afresh keelyard "$OPERATION_MS"
            write_cluster_file "$APPLY_POOLS"
            measured apply "$APPLY_POOLS" "${keelyard_apply[@]}"
        fi
        if ((run < TOFU_APPLY_RUNS)); then
            start_afresh tofu "$OPERATION_MS"
            measured apply "$APPLY_POOLS" "${tofu_apply[@]}" -var "pools=$APPLY_POOLS"
        fi
    done
}

# Usage: median_plan_time FILE...
median_plan_time() {
    local run
    for ((run = 0; run < RUNS; run++)); do
        isolated keelyard "$scripts/measure.sh" "$work/output" "$programs/keelyard" plan "$@" \
            --cloud-only --exit-code || give_up keelyard plan "$@"
    done | jq --slurp 'map(.wall_ms) | sort | .[length / 2 | floor]'
}

measure_several_clusters() {
    local number files=() one all place regions=(us-east-1 us-east-2 us-west-2 eu-west-1 eu-central-1)
    echo "$target: a plan of $CLUSTERS clusters" >&2
    start_afresh keelyard 0
    write_cluster_file "$APPLY_POOLS"
    for ((number = 1; number <= CLUSTERS; number++)); do
        # The default quotas allow only a few clusters in one region or project.
        place="region: ${regions[number % 5]}"
        [[ $target == eks ]] || place="project: demo-project-$((number % 5))"
        echo "{extends: keelyard.yaml, name: bench$number, $target: {$place}}" >"$work/keelyard/$number.yaml"
        files+=("$number.yaml")
    done
    unmeasured keelyard "$programs/keelyard" apply "${files[@]}" --cloud-only --yes
    one=$(median_plan_time 1.yaml)
    all=$(median_plan_time "${files[@]}")
    printf '\nOn %s, a plan of one cluster takes %d ms, and a plan of %d clusters takes %d ms.\n' \
        "$target" "$one" "$CLUSTERS" "$all"
}

for target in $TARGETS; do
    : >"$work/runs"
    measure_plans
    measure_applies
    jq --slurp --raw-output --from-file "$bench/report.jq" --slurpfile paths "$bench/critical-paths.json" \
        --argjson latency "$LATENCY_MS" --argjson operation "$OPERATION_MS" "$work/runs"
    ((CLUSTERS == 0 || RUNS == 0)) || measure_several_clusters
done
