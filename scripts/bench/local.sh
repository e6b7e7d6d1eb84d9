#!/bin/bash
# Times `check`, then times a first `apply`, an `apply` after `stop` and bare-cluster.sh in turn.
# It needs root.
# Usage: local.sh KEELYARD [RUNS]
set -euo pipefail

keelyard=$1
runs=${2:-9}
file=examples/local.yaml

if [ -z "${BENCH_IS_ISOLATED:-}" ]; then
    "$keelyard" fetch-tools "$file" >/dev/null
    BENCH_IS_ISOLATED=1 exec unshare --net "$0" "$@"
fi
ip link set lo up
work=$(mktemp -d)
export KEELYARD_STATE_DIR=$work/state
directory=$KEELYARD_STATE_DIR/local/dev
recording=$work/recording
destroy() {
    "$keelyard" destroy "$file" --yes >/dev/null 2>&1
}
trap 'destroy; rm -rf "$work"' EXIT

# Records everything that bare-cluster.sh needs to start the same processes as `apply`.
record() {
    "$keelyard" apply "$file" --yes >/dev/null 2>&1
    mkdir -p "$recording/directory"
    tar -C "$directory" --exclude=./etcd --exclude=var --exclude=log -c . | tar -C "$recording/directory" -x
    for pid in $(pgrep --full "$directory/(control-plane|nodes)/"); do
        program=$(readlink "/proc/$pid/cwd")
        mkdir -p "$recording/${program#"$directory"/}"
        cat "/proc/$pid/cmdline" >"$recording/${program#"$directory"/}/command"
    done
    for node in "$directory"/nodes/*; do
        jq -r '.[].path' "$node/cgroups.json" >"$recording/nodes/${node##*/}/cgroups"
        jq -r '.[] | "\(.mount_point) \(.controllers)"' "$node/cgroups.json" >"$recording/nodes/${node##*/}/mounts"
    done
    jq -r '.nodes[] | "\(.name) \(.slot.address)"' "$directory"/pools/*.json >"$recording/addresses"
    jq -r '.layout | "\(.ports.api) \(.nodes | sub("0/24"; "1")) \(.services | sub("0/16"; "10"))"' \
        "$directory/cluster.json" >"$recording/layout"
    jq -r '"ky" + .layout.id' "$directory/cluster.json" >"$recording/bridge"
    nft list ruleset >"$recording/rules"
    "$keelyard" kubeconfig "$file" | sed -n 's/ *client-.*-data: //p' | tr -d '"' | base64 -d >"$recording/admin.pem"
    destroy
}

time_apply() {
    local began=$EPOCHREALTIME
    "$keelyard" apply "$file" --yes >/dev/null 2>&1
    awk "BEGIN { print $EPOCHREALTIME - $began }"
}

time_bare() {
    unshare --pid --fork --net --mount-proc scripts/bench/bare-cluster.sh "$recording"
    cat "$recording"/nodes/*/cgroups | while read -r cgroup; do
        find "$cgroup" -depth -type d -delete
    done
    rm -rf "$directory"
}

median() {
    sort -n "$1" | awk '{ all[NR] = $1 } END { printf "%.2f", all[int((NR + 1) / 2)] }'
}

hyperfine --shell=none --warmup 10 --runs 200 --export-json "$work/check.json" \
    "$keelyard check $file" >/dev/null
jq -r '.results[0] | "check: median \(.median * 1e4 | round / 10) ms"' "$work/check.json"

record
for _ in $(seq "$runs"); do
    time_apply >>"$work/keelyard"
    "$keelyard" stop "$file" >/dev/null
    time_apply >>"$work/restart"
    destroy
    time_bare >>"$work/bare"
done
for side in keelyard restart bare; do
    echo "$side: median $(median "$work/$side") s, of $(sort -n "$work/$side" | xargs printf '%.2f ')"
done
awk "BEGIN { printf \"ratio: %.2f\n\", $(median "$work/keelyard") / $(median "$work/bare") }"
