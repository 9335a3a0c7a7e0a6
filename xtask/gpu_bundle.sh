#!/usr/bin/env bash
# Tests and times gpu-accel on this machine's GPU, in under eight minutes.
#
# Usage: run.sh [FOLDER]
# The logs and results.json go to FOLDER, by default ./results. PYTHON names the interpreter that has
# CuPy or PyTorch. A part that fails does not stop the others, but fails the whole at the end.
set -u

here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
out=${1:-results}
python=${PYTHON:-python3}
mkdir -p "$out" || exit
rm -f "$out"/*.log "$out/timings.json"
export GPU_ACCEL_DEVICE=${GPU_ACCEL_DEVICE:-cuda}

summary='' json='' status=0

record() { # NAME VERDICT SECONDS
    summary+=$(printf '%-10s %4s s  %s' "$1" "$3" "$2")$'\n'
    json+="${json:+, }\"$1\": {\"verdict\": \"$2\", \"seconds\": $3}"
}

part() { # NAME LIMIT_IN_SECONDS COMMAND..
    local name=$1 limit=$2 start=$SECONDS verdict=passed
    shift 2
    echo "Running $name"
    timeout --kill-after=2 "$limit" "$@" >"$out/$name.log" 2>&1
    case $? in
        0) ;;
        124) verdict="TIMED OUT" ;;
        *) verdict=FAILED ;;
    esac
    if [[ $verdict != passed ]]; then
        status=1
        tail -n 30 "$out/$name.log"
    fi
    record "$name" "$verdict" $((SECONDS - start))
}

part info 20 "$here/bin/gpu-accel" info
part suite 170 "$here/bin/suite"
part ours 60 "$here/bin/bench" --bench
timings=("$out/ours.log")

emulated=false
[[ $(<"$out/info.log")$(<"$out/ours.log") == *"Emulated GPU"* ]] && emulated=true

if $emulated; then
    record peers "skipped: they need a real GPU" 0
elif ! "$python" -c 'import numpy' 2>/dev/null; then
    record peers "skipped: no Python with NumPy" 0
else
    part peers 90 "$python" -B "$here/python/gpu_peers.py"
    timings+=("$out/peers.log")
fi

# The suite asks for impossible things on purpose, so errors from the API are no fault. Without the
# pool each buffer is an allocation of its own size, whose ends the sanitizer knows.
sanitizer=$(PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v compute-sanitizer)
sanitize=(env GPU_ACCEL_POOL_MB=0 "$sanitizer" --report-api-errors no --error-exitcode 1)
if $emulated || [[ -z $sanitizer ]]; then
    record sanitizer "skipped: it needs compute-sanitizer and a real GPU" 0
elif ! timeout 15 "${sanitize[@]}" "$here/bin/gpu-accel" info >"$out/sanitizer.log" 2>&1; then
    record sanitizer "skipped: compute-sanitizer does not work here" 0
else
    # It has the time that is left.
    part sanitizer $((460 - SECONDS)) "${sanitize[@]}" "$here/bin/suite"
fi

part table 5 "$here/bin/xtask" table "${timings[@]}"
[[ -f $out/timings.json ]] || echo null >"$out/timings.json"
echo "{\"emulated\": $emulated, \"parts\": {$json}, \"timings\": $(<"$out/timings.json")}" \
    >"$out/results.json"
rm "$out/timings.json"

printf '\n%s\n\n%s\n' "$(<"$out/info.log")" "$summary"
$emulated && echo "EMULATED: no GPU ran this. The sizes are reduced, and the times mean nothing."
cat "$out/table.log"
exit $status
