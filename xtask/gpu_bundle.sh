#!/usr/bin/env bash
# Tests and times gpu-accel on this machine's GPU.
#
# Usage: run.sh [FOLDER [PART..]]
#
#   tests[:FILTER]       the suite, each module in a process of its own
#   timings[:FILTER]     ours on the GPU and on the CPU, and CuPy and PyTorch where they are installed
#   sanitizer[:FILTER]   the suite at reduced sizes, under compute-sanitizer
#
# With no part, all three run. A filter is a part of a module's or a row's name: `tests:solver::qr`, or
# `timings:sort`. The logs and results.json go to FOLDER, by default ./results. PYTHON names the interpreter
# that has the peers, and SECONDS_IN_ALL the time that there is: 540 on a GPU. What fails or hangs stops
# nothing else, and fails the whole at the end.
set -u

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
out=${1:-results}
parts=("${@:2}")
((${#parts[@]})) || parts=(tests timings sanitizer)
python=${PYTHON:-python3}
mkdir -p "$out" || exit
rm -f "$out"/*.log "$out"/*.verdict "$out/timings.json"
tar -xzf "$here/bin.tar.gz" -C "$here" || exit
export GPU_ACCEL_DEVICE=${GPU_ACCEL_DEVICE:-cuda} GPU_ACCEL_COMMAND=$here/bin/gpu-accel

timeout 30 "$GPU_ACCEL_COMMAND" info >"$out/info.log" 2>&1 || { cat "$out/info.log"; exit 1; }
if [[ $(<"$out/info.log") == *"Emulated GPU"* ]]; then
    emulated=true patience=10
else
    emulated=false patience=1
fi
deadline=${SECONDS_IN_ALL:-$((540 * patience))}
at_once=$((($(nproc) + 1) / 2))

record() { # NAME SECONDS VERDICT
    echo "$2 $3" >"$out/$1.verdict"
}

step() { # NAME LIMIT_IN_SECONDS COMMAND..
    local name=$1 limit=$(($2 * patience)) start=$SECONDS
    shift 2
    ((limit <= deadline - SECONDS)) || limit=$((deadline - SECONDS))
    ((limit > 0)) || { record "$name" 0 "FAILED: no time was left"; return; }
    timeout --kill-after=2 "$limit" "$@" >"$out/$name.log" 2>&1
    case $? in
        0) record "$name" $((SECONDS - start)) passed ;;
        124 | 137) record "$name" $((SECONDS - start)) "FAILED: timed out" ;;
        *) record "$name" $((SECONDS - start)) FAILED ;;
    esac
}

# The solver's tests are a program of their own. Here their names start with `solver::`.
list_tests() {
    "$here/bin/suite" --list | sed -n 's/: test$//p'
    "$here/bin/solver" --list | sed -n 's/^\(.*\): test$/solver::\1/p'
}

# A test's output is not captured, so that a time-out loses none, and tests run one at a time, so that the
# last that a log names is the one that hung.
each_module() { # NAME FILTER LIMIT_IN_SECONDS [PREFIX..]
    local name=$1 filter=$2 limit=$3 module tests names program
    shift 3
    tests=$(list_tests | grep -F -- "$filter")
    [[ $tests ]] || { record "$name" 0 "FAILED: no test matches $filter"; return; }
    for module in $(sed -E 's/^(search::(graph|ivf)::\w+|\w+::\w+)::.*/\1/; t; s/::.*//' <<<"$tests" | uniq); do
        while (($(jobs -pr | wc -l) >= at_once)); do wait -n; done
        mapfile -t names < <(grep "^$module::" <<<"$tests")
        program=suite
        [[ $module == solver::* ]] && program=solver
        step "$name-${module//::/-}" "$limit" "$@" "$here/bin/$program" --nocapture --test-threads=1 --exact "${names[@]#solver::}" &
    done
    wait
}

tests() {
    each_module tests "$1" 90
}

timings() {
    local filter=(${1:+"$1"}) stand_in=()
    step timings-ours 90 "$here/bin/bench" --bench "${filter[@]}"
    $emulated && stand_in=(GPU_BENCH_SIZES=reduced)
    step timings-cpu 70 env GPU_ACCEL_DEVICE=cpu "${stand_in[@]}" "$here/bin/bench" --bench "${filter[@]}"
    if "$python" -c 'import numpy' 2>/dev/null; then
        step timings-peers 120 env "${stand_in[@]}" "$python" -B "$here/python/gpu_peers.py" "${filter[@]}"
    else
        record timings-peers 0 "skipped: no Python with NumPy"
    fi
    sed -i 's/"who":"gpu-accel"/"who":"our CPU"/; /"ceiling"\|"goal"/d' "$out/timings-cpu.log"
    deadline=$((deadline + 5))
    step table 5 "$here/bin/xtask" table "$out"/timings-*.log
}

# The suite asks for impossible things on purpose, so errors from the API are no fault. Without the pool
# each buffer is an allocation of its own size, whose ends the sanitizer knows.
sanitizer() {
    local program command
    program=$(PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v compute-sanitizer)
    command=(env GPU_ACCEL_POOL_MB=0 GPU_CONFORMANCE_SIZES=reduced "$program" --report-api-errors no --error-exitcode 1)
    if $emulated || [[ -z $program ]]; then
        record sanitizer 0 "skipped: it needs compute-sanitizer and a real GPU"
    elif ! timeout 15 "${command[@]}" "$GPU_ACCEL_COMMAND" info >"$out/sanitizer.log" 2>&1; then
        record sanitizer 0 "skipped: compute-sanitizer does not work here"
    else
        each_module sanitizer "$1" 60 "${command[@]}"
    fi
}

for part in "${parts[@]}"; do
    name=${part%%:*}
    filter=${part#"$name"}
    case $name in
        tests | timings | sanitizer) echo "Running $part" && "$name" "${filter#:}" ;;
        *) record "$name" 0 "FAILED: the parts are tests, timings and sanitizer" ;;
    esac
done

summary='' json='' status=0
for file in "$out"/*.verdict; do
    name=$(basename "$file" .verdict)
    read -r seconds verdict <"$file"
    json+="${json:+, }\"$name\": {\"verdict\": \"$verdict\", \"seconds\": $seconds}"
    summary+=$(printf '%-40s %4s s  %s' "$name" "$seconds" "$verdict")$'\n'
    if [[ $verdict == FAILED* ]]; then
        status=1
        [[ -f $out/$name.log ]] && printf '\n== %s\n%s\n' "$name" "$(tail -n 15 "$out/$name.log")"
    fi
    rm "$file"
done
[[ -f $out/timings.json ]] || echo null >"$out/timings.json"
echo "{\"emulated\": $emulated, \"parts\": {$json}, \"timings\": $(<"$out/timings.json")}" >"$out/results.json"
rm "$out/timings.json"

printf '\n%s\n\n%s\n' "$(<"$out/info.log")" "$summary"
$emulated && echo "EMULATED: no GPU ran this. The sizes are reduced, and the times mean nothing."
[[ -f $out/table.log ]] && cat "$out/table.log"
exit $status
