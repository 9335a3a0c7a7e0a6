#!/usr/bin/env bash
# Runs tests on an emulated processor, for the instruction sets that this one lacks.
#
# Usage: xtask/bochs.sh INSTRUCTIONS BINARY [FILTER..] [BINARY [FILTER..]]..
#
#   avx512    AVX-512 and its VNNI, on an Ice Lake
#   avxvnni   AVX2 with AVX-VNNI, on an Arrow Lake
#   avx2      AVX2 on the same Ice Lake, to tell a fault of Bochs's from one of ours
#
# A binary is a path that `cargo test --no-run` prints. The words after it are its filters and options:
#
#   xtask/bochs.sh avx512 target/debug/deps/suite-0123abcd solver::qr array::selection
#
# Tests take about a hundred times as long as usual, so their sizes are reduced unless GPU_CONFORMANCE_SIZES
# is `full`. The guest has no network and no Python.
#
# It needs Debian on x86-64, with cpio and genisoimage. Bochs 3 and a kernel come from Debian 13, and are
# unpacked, not installed, in BOCHS_FOLDER: by default target/bochs. SECONDS_IN_ALL is the time that
# there is: an hour. FILES names folders that the tests read, by default the sample index files.
set -euo pipefail

case ${1:-} in
    avx512) model=corei7_icelake_u level=avx512 flag=avx512_vnni ;;
    avxvnni) model=arrow_lake level=avx2 flag=avx_vnni ;;
    avx2) model=corei7_icelake_u level=avx2 flag=avx2 ;;
    *) echo "usage: $0 avx512|avxvnni|avx2 BINARY [FILTER..] [BINARY [FILTER..]].." >&2 && exit 2 ;;
esac
shift
[[ -f ${1:-} ]] || { echo "$0: '${1:-}' is not a test binary: see cargo test --no-run" >&2 && exit 2; }

workspace=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
folder=$(realpath -m "${BOCHS_FOLDER:-$workspace/target/bochs}")
tools=$folder/tools guest=$folder/guest disc=$folder/disc log=$folder/serial.log

# apt gets lists of its own and an empty record of what is installed, so it fetches every library too.
if [[ ! -d $tools ]]; then
    mkdir -p "$folder"/apt/{lists,archives}/partial
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian trixie main" \
        >"$folder/apt/sources.list"
    apt=(apt-get -qq -o Dir::Etc::sourcelist="$folder/apt/sources.list" -o Dir::Etc::sourceparts=-
        -o Dir::State="$folder/apt" -o Dir::State::status=/dev/null -o Dir::Cache="$folder/apt" -o Debug::NoLocking=1)
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends \
        bochs bochs-term bochsbios vgabios busybox-static isolinux syslinux-common linux-image-cloud-amd64
    for package in "$folder"/apt/archives/*.deb; do dpkg -x "$package" "$tools.partial"; done
    mv "$tools.partial" "$tools"
fi

rm -rf "$guest" "$disc"
mkdir -p "$guest"/{bin,dev,proc,sys,tmp,tests} "$disc"
cp "$tools/usr/bin/busybox" "$guest/bin"
for files in ${FILES:-$workspace/crates/gpu-index/tests/formats}; do cp -r --parents "$files" "$guest"; done

commands=''
for word in "$@"; do
    if [[ -f $word && -x $word ]]; then
        strip -o "$guest/tests/${word##*/}" "$word"
        ldd "$word" | grep -o '/[^ ]*' | xargs cp -L --parents -t "$guest"
        commands+=$'\n'"run /tests/${word##*/}"
    else
        commands+=" ${word@Q}"
    fi
done

cat >"$guest/init" <<END
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
export GPU_ACCEL_DEVICE=cpu GPU_ACCEL_THREADS=1 GPU_ACCEL_SIMD=$level
export GPU_CONFORMANCE_SIZES=${GPU_CONFORMANCE_SIZES:-reduced}
verdict=passed
run() { echo "== \$1"; "\$@" --test-threads=1 --color=never || verdict=FAILED; }
grep -m1 'model name' /proc/cpuinfo
grep -qw $flag /proc/cpuinfo || { echo "The processor lacks $flag"; verdict=FAILED; }
$commands
echo "Verdict: \$verdict"
sleep 1 # for the serial port to drain
poweroff -f
END
chmod +x "$guest/init"

(cd "$guest" && find . | cpio --quiet -o -H newc) >"$disc/initrd"
cp "$tools"/boot/vmlinuz-* "$disc/vmlinuz"
cp "$tools/usr/lib/ISOLINUX/isolinux.bin" "$tools/usr/lib/syslinux/modules/bios/ldlinux.c32" "$disc"
# A kernel panic ends in a triple fault, which stops Bochs.
echo "default vmlinuz initrd=initrd console=ttyS0,115200 quiet mitigations=off cryptomgr.notests panic=-1 reboot=t" \
    >"$disc/isolinux.cfg"
genisoimage -quiet -o "$folder/disc.iso" -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table "$disc"

cat >"$folder/bochsrc" <<END
cpu: model=$model, ips=200000000, reset_on_triple_fault=0
memory: guest=2048, host=2048
romimage: file=$tools/usr/share/bochs/BIOS-bochs-latest, options=fastboot
vgaromimage: file=$tools/usr/share/vgabios/vgabios.bin
ata0-master: type=cdrom, path=$folder/disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=$log
display_library: term
sound: driver=dummy
speaker: enabled=0
log: $folder/bochs.log
panic: action=fatal
error: action=ignore
END

libraries=$tools/usr/lib/x86_64-linux-gnu
: >"$log"
# Bochs's status says nothing of the tests: it takes a power-off for a failure.
TERM=vt100 LTDL_LIBRARY_PATH=$libraries/bochs/plugins timeout --signal=KILL "${SECONDS_IN_ALL:-3600}" \
    "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries:$libraries/pulseaudio" \
    "$tools/usr/bin/bochs-bin" -q -f "$folder/bochsrc" </dev/null &>"$folder/screen.log" &
bochs=$!
trap 'kill -KILL -- -$bochs 2>/dev/null || true' EXIT # Bochs outlives a SIGTERM.
tail -n +1 -f --pid=$bochs "$log"

grep -q '^Verdict: ' "$log" || { echo "The guest did not finish: see the logs in $folder" >&2 && exit 1; }
grep -q '^test result: ok. [1-9]' "$log" || { echo "No binary both ran a test and passed" >&2 && exit 1; }
grep -q '^Verdict: passed' "$log"
