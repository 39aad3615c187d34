#!/usr/bin/env bats
# prec --import, on made-up files whose contents are known exactly.
# shellcheck disable=SC2154 # run sets stderr

load common
load import

# Two events, with 30 and 10 samples in app and 20 and 0 in a library.
TWO_EVENTS='
cycles, misses = p.event("cycles"), p.event("cache-misses", config=3)
p.start(7, "/far/app")
p.map(7, "/far/libc.so.6", 0x7f0000000000, 2)
for time in range(10, 70):
    p.sample(7, 0x7f0000000010 if time < 30 else 0x400010, time * 1000, misses if time >= 60 else cycles)
    if time % 16 == 0:
        p.end_round()'

# Builds app, and sets OFFSET to where its function work is in the file.
small_program() {
    echo 'void work(void) {} int main(void) { work(); return '"${1:-0}"'; }' >app.c
    gcc -g -fpie -pie "-Wl,--build-id=${2:-sha1}" -o app app.c
    OFFSET=0x$(objdump -dF app | sed -n 's/^[0-9a-f]* <work> (File Offset: 0x\([0-9a-f]*\)):/\1/p')
}

@test "a file, a pipe, both kinds of compression and a folder give the same recording" {
    made_up <<END
$TWO_EVENTS
p.write()
Path("pipe").write_bytes(p.as_pipe())
plain = bytes(p.data)
for name in "old_zstd", "new_zstd":
    p.data = compressed(plain, name == "new_zstd")
    p.write(name)
os.mkdir("folder")
p.features[24] = words(1)
Path("folder/data.0").write_bytes(plain[-48 * 5:])
Path("folder/data.1").write_bytes(compressed(plain[:-48 * 5], True))
p.data = record(82, b"")
p.write("folder/data")
END
    for file in perf.data pipe old_zstd new_zstd folder; do
        run -0 prec --import $file
        contains "${lines[-1]}" '60 samples'
        equals "$file $(images)" "$file app=30,10 libc.so.6=20,0"
        equals "$(report '[.events[].name, .quality.complete]')" '["cycles","cache-misses",true]'
    done
    for file in perf.data pipe; do
        rm -r prec_data
        prec --import - < <(cat $file)
        equals "$(images)" 'app=30,10 libc.so.6=20,0'
    done
    run -125 prec --import folder/data
    contains "$output" 'Import its whole folder'
}

@test "the machine and the command are the recorded ones" {
    made_up <<END
$TWO_EVENTS
p.command = "/bin/perf record -gF 99 -o out --call-graph fp -p 7 sleep 2"
p.features[29] = halves(1, 1) + words(1_600_000_000 * 10**9, 1)
p.write()
END
    prec --import perf.data
    run -0 env TZ=UTC prep --info
    for fact in 'host +elsewhere' 'kernel +6.16.0' 'CPU +Made-up CPU' 'CPUs +6' 'command +sleep 2' 'pid 7' \
        'started +2020-09-13T12:26:40' 'perf.data, by perf 9.9: perf record -gF 99'; do
        grep -E "$fact" <<<"$output"
    done
}

@test "any combination of sample fields is read, with attrs of any size" {
    made_up <<'END'
import random
random.seed(21)
optional = [TIME, ADDR, READ, CALLCHAIN, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER, STACK_USER, WEIGHT,
            DATA_SRC, CGROUP]
for number in range(24):
    p = PerfData(attr_size=[64, 96, 128, 200][number % 4])
    fields = IP | TID | random.choice([ID, IDENTIFIER]) | sum(random.sample(optional, number * 14 // 23))
    flags = SAMPLE_ID_ALL if number % 3 else 0
    first, second = (p.event(name, fields=fields, flags=flags, read_format=0) for name in ("first", "second"))
    p.start(7, "/far/app")
    for time in range(1, 4):
        p.sample(7, 0x400010, 10 * time, first, read=[1000 * time])
    p.sample(7, 0x900000, 50, second, read=[1000])
    p.write(f"{number}.data")
END
    for number in {0..23}; do
        prec --import "$number.data" 2>/dev/null
        equals "$number $(images) $(report '[.events[].weight]')" "$number [unknown]=0,1 app=3,0 [3000,1000]"
    done
}

@test "records are put in time order, with and without marks between rounds" {
    made_up <<'END'
for name in "marked", "unmarked":
    p = PerfData()
    p.event("cycles", fields=USUAL | STACK_USER)
    p.start(7, "/far/first")
    p.sample(7, 0x400010, 50)
    p.sample(7, 0x400010, 70, stack=bytes(4096))
    if name == "marked":
        p.end_round()
    p.sample(7, 0x400010, 20, stack=bytes(4096))
    p.start(7, "/far/second", 40)
    p.write(name)
END
    for file in marked unmarked; do
        prec --import $file
        equals "$(images)" 'first=1 second=2'
    done
}

@test "a mapping that comes too late, and maps that perf gave up listing, are warned of" {
    made_up <<'END'
p.event("cycles")
p.start(7, "/far/app")
for second in 1, 2, 3:
    p.sample(7, 0x400010, second * 10**9)
    p.end_round()
p.map(7, "/far/late.so", 0x400000, 5, misc=USER | 1 << 12)
p.write()
END
    run -0 prec --import perf.data
    contains "$output" '1 record of mappings or tasks came too late'
    contains "$output" --proc-map-timeout
}

@test "each counter that a group's leader reads is charged what it has counted" {
    made_up <<'END'
layout = dict(fields=USUAL | READ, read_format=READ_ID | READ_GROUP | READ_ENABLED)
leader, member = p.event("cycles", **layout), p.event("instructions", config=1, period=0, **layout)
p.start(7, "/far/app")
p.map(7, "/far/lib.so", 0x800000, 2)
for time, (ip, cycles, instructions) in enumerate([(0x400010, 1000, 300), (0x800010, 2100, 300), (0x800010, 3000, 350)]):
    p.sample(7, ip, 10 + time, read=[2, 0, cycles, leader.id, instructions, member.id])
p.write()
END
    prec --import perf.data
    equals "$(images)" 'app=1,1 lib.so=2,1'
    equals "$(report '[.rows[].weight]' --merge lib)" '[[2000,50],[1000,300]]'
    run -0 prep
    contains "$output" 'Counted instructions events'
    lacks "$output" ' 0 Hz'
}

@test "a hybrid CPU has an event for each core type, and events without samples of their own are dropped" {
    made_up <<'END'
p.pmus(cpu_core=4, cpu_atom=7, intel_pt=9)
atom, core = p.event("cpu_atom/cycles/", config=7 << 32), p.event("cpu_core/cycles/", config=4 << 32)
p.event("dummy:HG", type=SOFTWARE, config=9)
p.event("intel_pt//", type=9)
p.start(7, "/far/app")
for time, event in enumerate([core, core, atom]):
    p.sample(7, 0x400010, 10 + time, event)
p.write()
END
    prec --import perf.data
    equals "$(report '[.events[] | .name, .samples]')" '["cpu_core/cycles/",2,"cpu_atom/cycles/",1]'
}

@test "events of one name are added up across PMUs, and kept apart on one" {
    made_up <<'END'
for event in p.event("cycles", type=8), p.event("cycles", type=9), p.event("cycles", type=8):
    p.sample(7, 0x400010, 10, event)
p.write()
END
    prec --import perf.data
    equals "$(report '[.events[] | .name, .samples]')" '["cycles",2,"cycles#2",1]'
}

@test "events that the file does not name are named by what they count, and only 32 fit" {
    made_up <<'END'
p.event(None, config=1, flags=SAMPLE_ID_ALL | EXCLUDE_KERNEL)
p.event(None, type=4, config=0x1c2)
for number in range(32):
    p.event(None, type=TRACEPOINT, config=number)
p.data += record(65, words(0) + padded("sched:first"))
for event in p.events:
    p.sample(7, 0x400010, 10, event)
Path("pipe").write_bytes(p.as_pipe(has_features=False))
END
    run -0 prec --import pipe
    contains "$output" '2 samples of other events had to be left out'
    equals "$(report '[.events[:4][].name, .quality.complete]')" \
        '["instructions:u","r1c2","sched:first","tracepoint-1",false]'
}

@test "where a kernel reports the next period, a sample weighs the period that has ended" {
    made_up <<'END'
for name, release, architecture in ("old", "5.15.0", "x86_64"), ("new", "6.16.0", "x86_64"), ("arm", "5.15.0", "aarch64"):
    p = PerfData(release=release, architecture=architecture)
    p.event("cycles", flags=SAMPLE_ID_ALL | FREQUENCY | INHERIT)
    for time, period in enumerate([1, 1, 10, 100, 1000]):
        p.sample(7, 0x400010, 10 + time, period=period)
        p.sample(8, 0x400010, 10 + time, period=2 * period)
    p.write(name)
END
    for expected in old=339 new=3336 arm=3336; do
        prec --import "${expected%=*}"
        equals "$(report '.events[0].weight')" "${expected#*=}"
    done
}

@test "a kernel address under exclude_kernel is skid" {
    made_up <<'END'
p.event("cycles:u", fields=USUAL | CALLCHAIN, flags=SAMPLE_ID_ALL | EXCLUDE_KERNEL)
p.start(7, "/far/app")
p.sample(7, KERNEL_START, 10, mode=KERNEL, chain=[CONTEXT_KERNEL, KERNEL_START, CONTEXT_USER, 0x400010])
p.sample(7, KERNEL_START, 11, mode=KERNEL)
p.write()
END
    prec --import perf.data
    equals "$(images)" '[skid]=1 app=1'
}

@test "losses are counted once, and throttling is reported" {
    made_up <<END
$TWO_EVENTS
p.side_band(2, words(100, 40), 80000)
p.side_band(13, words(3), 81000)  # lost by the hardware
p.side_band(13, words(500), 82000, misc=1 << 15)  # dropped by a filter
p.side_band(5, words(83000, 100, 100), 83000)
p.end_round()
p.side_band(13, words(45), 0)  # perf's own total, with 5 that were never announced
p.write()
END
    run -0 prec --import perf.data
    contains "$output" '(and 48 lost)'
    run -0 prep
    contains "$output" throttl
}

@test "processes from before the recording have their executables, on a 32-bit machine with an old kernel too" {
    made_up <<'END'
p = PerfData(attr_size=80, architecture="armv7l", release="3.4.0", command="perf record -a")
p.event("cycles", fields=USUAL | CPU | CALLCHAIN, flags=SAMPLE_ID_ALL)
p.map_kernel(0xc0008000)
p.map(-1, "/lib/modules/3.4.0/snd-pcm.ko.gz", 0xbf000000, size=2**64 - 1 - 0xbf000000, misc=KERNEL)
p.name(5, "kworker")
p.name(6, "shell")
p.map(6, "/far/libc-2.15.so", 0x100000)
p.map(6, "/far/dash", 0x400000)
p.map(6, "/far/data", 0x400000, misc=USER | 1 << 13)
p.map(6, "[vectors]", 0xffff0000, size=4096)
p.sample(7, 0xffff0fc0, 24)
p.sample(5, 0xc0008100, 10, mode=KERNEL, chain=[CONTEXT_KERNEL, 0xc0008100])
p.sample(0, 0xbf000100, 11, mode=KERNEL, chain=[CONTEXT_KERNEL, 0xbf000100])
p.sample(6, 0x100010, 12, chain=[CONTEXT_USER, 0x100010, 0x400010])
p.fork(6, 7, 20)
p.name(7, "tool", 21)
p.map(7, "/far/tool", 0x600000, 22)
p.sample(7, 0x600010, 23)
p.write()
END
    prec --import perf.data
    equals "$(images image:dash)" 'libc-2.15.so=1'
    equals "$(images image:tool)" '[vectors]=1 tool=1'
    equals "$(images comm:swapper)" 'snd_pcm.ko=1'
    equals "$(images comm:kworker) $(report .quality.cut_stacks comm:kworker)" 'vmlinux=1 0'
    equals "$(report '[.rows[].image | split("/")[-1]] | sort | join(" ")' -c image:dash)" 'dash libc-2.15.so'
}

@test "idle time of a clock is kept apart, and cgroups are named" {
    made_up <<'END'
p.event("cpu-clock", type=SOFTWARE, fields=USUAL | CPU | CGROUP)
p.side_band(19, words(9) + padded("/jobs/a"), 0)
p.start(7, "/far/app")
p.sample(7, 0x400010, 10, cgroup=9)
p.sample(0, KERNEL_START, 11, mode=KERNEL)
p.write()
END
    prec --import perf.data
    equals "$(report '.events[0] | [.samples, .idle_samples]')" '[1,1]'
    equals "$(images cgroup:/jobs/a)" 'app=1'
}

@test "data addresses are kept, with their latency and where the data was found" {
    made_up <<'END'
p.event("mem-loads", type=4, fields=USUAL | ADDR | WEIGHT_STRUCT | DATA_SRC)
p.start(7, "/far/app")
p.sample(7, 0x400010, 10, address=0xda7a00, latency=3 << 32 | 225, source=0x10650100842)
p.write()
END
    prec --import perf.data
    run -0 prep --by data -d
    grep -E 'L3.*225.*unknown.*0xda7a00' <<<"$output"
}

@test "data is named by its global or its mapped file" {
    echo 'char table[4096] = {1}; int main(void) { return table[0]; }' | gcc -no-pie -xc -o app -
    TABLE=$(nm app | awk '$3 == "table" { print $1 }') ID=$(build_id_of app) made_up <<'END'
p.event("mem-loads", type=4, fields=USUAL | ADDR)
p.build_id(os.path.abspath("app"), os.environ["ID"])
p.start(7, os.path.abspath("app"))
p.map(7, "/far/shop.db", 0x7000000, 2, offset=0x3000, misc=USER | 1 << 13)
p.sample(7, 0x401010, 10, address=int(os.environ["TABLE"], 16) + 8)
p.sample(7, 0x401010, 11, address=0x7000010)
p.write()
END
    prec --import perf.data
    equals "$(report '[.rows[] | [.kind, .name, .offset]] | sort' --by data -d)" \
        '[["file","/far/shop.db","0x3010"],["global","table","0x8"]]'
}

@test "what is not used is skipped, with one line" {
    made_up <<'END'
p.event("cycles", fields=USUAL | RAW | BRANCH_STACK)
p.data += record(66, halves(5, 0)) + b"trace\0\0\0"
p.start(7, "/far/app")
p.data += record(71, words(300000) + bytes(32)) + b"\xff" * 300000
p.data += record(200, bytes(16))
p.sample(7, 0x400010, 10)
Path("pipe").write_bytes(p.as_pipe())
END
    run -0 prec --import - < <(cat pipe)
    equals "$(grep skipped <<<"$output")" \
        'prec: skipped what prec does not use: branch stacks, AUX trace data, raw payloads, records of unknown types'
    equals "$(images) $(report .quality.complete)" 'app=1 true'
}

@test "a binary is found by its build-id, at its path or in perf's cache, and another build never names it" {
    small_program 0 md5
    id=$(build_id_of app)
    made_up <<END
p.event("cycles")
p.build_id("$PWD/app", "$id")
p.start(7, "$PWD/app")
p.sample(7, 0x400000 + $OFFSET, 10)
p.write()
END
    prec --import perf.data
    equals "$(functions)" work=1

    mv app recorded
    small_program 1
    run -0 prec --import perf.data -o without.prec
    contains "$output" "did not find the recorded build of $PWD/app"
    contains "$output" 'perf archive'
    equals "$(functions without.prec)" '[unknown]=1'

    mv recorded "$(cache_folder "$id")/elf"
    equals "$(functions without.prec)" work=1
    run -0 prec --import perf.data
    lacks "${lines[0]}" 'did not find'
    rm -r "$HOME/.debug"
    equals "$(functions)" work=1
}

@test "without a build-id, only the same unchanged inode of this host is believed" {
    small_program
    made_up <<END
inode = os.stat("app").st_ino
for name, host, number in ("same", os.uname().nodename, inode), ("host", "far", inode), ("inode", os.uname().nodename, 1):
    p = PerfData(host=host)
    p.event("cycles")
    p.map(7, "$PWD/app", 0x400000, inode=number)
    p.sample(7, 0x400000 + $OFFSET, 10)
    p.write(name)
END
    prec --import same
    equals "$(functions)" work=1
    cp same older
    touch -d '1 hour ago' older
    for file in host inode older; do
        run -0 prec --import $file
        contains "$output" "no build-id for $PWD/app"
        equals "$(functions)" '[unknown]=1'
    done
}

@test "a live process with a recorded pid lends the import nothing" {
    made_up <<END
p.event("cycles")
p.sample($$, 0x$(sed -n '/r-xp/{s/-.*//p;q}' /proc/$$/maps), 10)
p.write()
END
    prec --import perf.data
    equals "$(images) $(report '.rows[0].pid' --by process)" "[unknown]=1 $$"
    equals "$(images 'comm:?unknown?')" '[unknown]=1'
}

@test "another kernel has names only from its own list, wherever it was loaded" {
    made_up <<'END'
p.event("cycles")
p.build_id("[kernel.kallsyms]", "ab" * 20)
p.map_kernel(KERNEL_START + 0x200000)
p.map(-1, "[placed]", 0xffffffffc0000000, size=0x1000, misc=KERNEL)
p.map(-1, "[moved]", 0xffffffffc0002000, size=0x1000, misc=KERNEL)
p.sample(7, KERNEL_START + 0x200110, 10, mode=KERNEL)
p.sample(7, 0xffffffffc0000010, 11, mode=KERNEL)
p.sample(7, 0xffffffffc0002810, 12, mode=KERNEL)
for time, name in (20, "bpf_first"), (30, "bpf_second"):
    p.side_band(17, words(0xffffffffc1000000) + halves(64, 1) + padded(name), time)
    p.sample(7, 0xffffffffc1000010, time + 1, mode=KERNEL)
    p.side_band(17, words(0xffffffffc1000000) + halves(64, 1 | 1 << 16) + padded(name), time + 2)
p.write()
END
    id=abababababababababababababababababababab
    run -0 prec --import perf.data
    contains "$output" "kernel (build-id $id) is not the one running here"
    equals "$(report '[.rows[].symbol] | unique | join(" ")' -l)" '[unknown] bpf_first bpf_second'
    printf '%b\n' 'ffffffff81000000 T _text' 'ffffffff81000000 T _stext' 'ffffffff81000100 T schedule' \
        'ffffffff81000200 T _etext' 'ffffffffc0000000 t in_place\t[placed]' 'ffffffffc0002800 t elsewhere\t[moved]' \
        >"$(cache_folder $id)/kallsyms"
    prec --import perf.data
    equals "$(functions)" '[unknown]=1 bpf_first=1 bpf_second=1 in_place=1 schedule=1'

    mkdir -p folder/kcore_dir
    mv perf.data folder/data
    mv "$(cache_folder $id)/kallsyms" folder/kcore_dir
    prec --import folder
    contains "$(functions)" schedule=1
}

@test "--vmlinux names the recorded kernel, and no other" {
    echo 'void first(void) {} void second(void) {}' >kernel.c
    gcc -g -nostdlib -static -no-pie -Wl,--build-id,-e,first,-Ttext=0x1000000 -o vmlinux kernel.c
    made_up <<END
p.event("cycles")
p.build_id("[kernel.kallsyms]", "$(build_id_of vmlinux)")
p.map_kernel()
p.sample(7, KERNEL_START - 0x1000000 + 0x$(nm vmlinux | sed -n 's/ T second//p'), 10, mode=KERNEL)
p.write()
END
    prec --import perf.data -k vmlinux
    equals "$(functions)" second=1
    small_program
    run -125 prec --import perf.data -k app
    contains "$output" 'app is not the kernel that it was recorded on'
}

@test "stack copies of another architecture end at the first user frame, and say so" {
    made_up <<'END'
p.architecture = "riscv64"
p.event("cycles", fields=USUAL | CALLCHAIN | REGS_USER | STACK_USER, register_mask=7)
p.start(7, "/far/app")
p.sample(7, KERNEL_START, 10, mode=KERNEL, chain=[CONTEXT_KERNEL, KERNEL_START], registers=[0x400010, 1, 2])
p.write()
END
    run -0 prec --import perf.data
    contains "$output" 'end at their first user frame'
    equals "$(report '[.rows[].image | split("/")[-1]] | sort | join(" ")' -c)" 'app vmlinux'
}

@test "the file of a killed perf, and a damaged one, are read as far as they go, and every report says so" {
    made_up <<END
$TWO_EVENTS
whole = p.as_file(is_finished=False)
Path("killed").write_bytes(whole[:-20])
Path("cut").write_bytes(p.as_file()[:len(whole) - 20])
Path("cut_pipe").write_bytes(p.as_pipe()[:-20])
p.data[-42:-40] = bytes(2)
p.write("zero_size")
p.data[-42] = 48
p.data[-16] = 99
p.write("unknown_id")
END
    for expected in 'killed=perf was killed' 'cut=is cut short' 'cut_pipe=is cut short' \
        'zero_size=has a damaged record at byte' 'unknown_id=1 damaged record'; do
        run -0 prec --import "${expected%=*}"
        contains "$output" "${expected#*=}"
        equals "$(images) $(report .quality.complete)" 'app=30,9 libc.so.6=20,0 false'
        run -0 prep -l
        contains "$output" 'partial result'
    done
}

@test "a file that is cut anywhere gives an error or says what it lacks" {
    made_up <<END
$TWO_EVENTS
whole = p.as_file()
for size in range(0, len(whole), 131):
    Path(f"{size}.cut").write_bytes(whole[:size])
END
    files=(*.cut)
    between ${#files[@]} 25 60
    for file in "${files[@]}"; do
        run prec --import "$file"
        case $status in
        0) contains "$output" 'cut short' ;;
        *) equals "$status ${output%%: it*}" "125 prec: cannot import $file" ;;
        esac
    done
}

@test "what cannot be imported is refused by name, and the last recording stays" {
    made_up <<END
p.event("cycles")
p.data += record(68, b"")
p.write("no_samples")
p.sample(7, 0x400010, 10)
p.events[0].fields |= CALLCHAIN
p.write("misfit")
p = PerfData()
$TWO_EVENTS
p.write()
for name, feature, contents in ("stat", 19, b""), ("method", 27, halves(1, 2, 1, 1, 1)), ("layout", 24, words(2)):
    p.features = {feature: contents}
    p.write(name)
END
    prec --import perf.data
    cp prec_data/current.prec before
    { printf 2ELIFREP && tail -c +9 perf.data; } >swapped
    { printf PERFFILE && tail -c +9 perf.data; } >first_version
    gzip <perf.data >packed
    : >empty
    for expected in 'swapped=other byte order' 'first_version=version 1' 'packed=gzip -dc' 'empty=it is empty' \
        'before=not written by perf record' 'stat=perf stat record' 'method=method number 2' \
        'layout=version 2 of' 'misfit=none of its samples fits' \
        'no_samples=it has no samples' 'home=no file named data' 'absent=No such file'; do
        run -125 prec --import "${expected%=*}"
        contains "$output" "cannot import ${expected%=*}: "
        contains "$output" "${expected#*=}"
    done
    cmp before prec_data/current.prec
    for options in -g '-e cycles' -s '--duration 1' --simulate true '-o perf.data'; do
        # shellcheck disable=SC2086 # an option may be two words
        run -125 prec --import perf.data $options
        contains "$output" import
    done
    run -1 prep perf.data
    contains "$output" 'prec --import'
}

@test "a signal ends the import of a pipe, and keeps what has come" {
    made_up <<END
$TWO_EVENTS
Path("start").write_bytes(p.as_pipe())
END
    mkfifo pipe
    start prec --import pipe 2>said
    exec 4>pipe
    cat start >&4
    eventually test -e prec_data/current.prec
    kill -TERM $!
    wait $!
    contains "$(cat said)" 'stopped before the end'
    equals "$(images) $(report .quality.complete)" 'app=30,10 libc.so.6=20,0 false'
}

@test "the first Ctrl-C lets a pipe come to its end" {
    made_up <<END
$TWO_EVENTS
Path("start").write_bytes(p.as_pipe())
p.data = bytearray()
for second in 2, 4, 6:
    p.sample(7, 0x400010, second * 10**9)
    p.end_round()
Path("rest").write_bytes(p.data)
END
    mkfifo pipe
    start prec --import pipe
    exec 4>pipe
    cat start >&4
    eventually test -e prec_data/current.prec
    kill -INT $!
    cat rest >&4
    exec 4>&-
    wait $!
    equals "$(images) $(report .quality.complete)" 'app=33,10 libc.so.6=20,0 true'
}

@test "memory does not grow with the file" {
    made_up <<'END'
p.event("cycles")
p.start(7, "/far/app")
Path("start").write_bytes(p.as_pipe())
p.data = bytearray()
for time in range(20000):
    p.sample(7, 0x400010, 10 + time)
p.end_round()
Path("round").write_bytes(p.data)
END
    peak_kib() {
        python3 -c 'import resource, subprocess, sys
subprocess.run(["prec", "--import", "-"], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)' < <(cat start && for ((i = 0; i < $1; i++)); do cat round; done)
    }
    export ASAN_OPTIONS=${ASAN_OPTIONS:-}:quarantine_size_mb=1
    small=$(peak_kib 10)
    large=$(peak_kib 50)
    equals "$(report '.events[0].samples')" 1000000
    between "$large - $small" -16384 16384
}
