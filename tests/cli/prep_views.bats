#!/usr/bin/env bats
# Every view of prep, exactly, on made-up recordings.

load common
load prep

one_application() {
    made <<'END'
thread 10 10 app /opt/app
sample 100 hot
sample 500 hot+21
sample 50 cold
sample 350 /opt/libw.so`work
END
}

several_applications() {
    made <<'END'
mode system
thread 10 10 app /opt/app /web
sample 300 hot
thread 10 11 worker /opt/app /web
cpu 1
sample 200 hot
sample 100 libw.so`work
thread 20 20 tool /opt/tool /batch
sample 250 libw.so`work
sample 50 vmlinux`copy
thread 30 30 solo /opt/solo /batch
sample 60 alone
thread 2 2 kswapd0 - /
sample 40 reclaim
END
}

two_events() {
    made <<'END'
event cycles period=100000
event instructions period=100000
sample 600 hot
sample 400 libw.so`work
use 1
sample 1500 hot
sample 100 libw.so`work
sample 400 cold
END
}

with_stacks() {
    made <<'END'
sample 500 main;hot
sample 300 main;hot;libw.so`work
sample 100 main;libw.so`work
sample 98 main;cold
sample 2 main;cold;rare
END
}

@test "a report starts with the CPU and what was counted" {
    one_application
    run -0 --separate-stderr prep -l
    equals "${lines[0]}" "CPU: Test CPU, speed 2000 MHz (estimated)"
    equals "${lines[1]}" "Counted cpu-clock events (CPU time) at 1000 Hz"
}

@test "one application's summary is a list of images" {
    one_application
    shows <<'END'
        cpu-clock|
  samples|      %|
------------------
      650 65.0000 app
      350 35.0000 libw.so
END
    shows -nf <<'END'
      650 65.0000 /opt/app
      350 35.0000 /opt/libw.so
END
}

@test "several applications nest their images" {
    several_applications
    shows <<'END'
        cpu-clock|
  samples|      %|
------------------
      600 60.0000 app
	        cpu-clock|
	  samples|      %|
	------------------
	      500 83.3333 app
	      100 16.6667 libw.so
      300 30.0000 tool
	        cpu-clock|
	  samples|      %|
	------------------
	      250 83.3333 libw.so
	       50 16.6667 vmlinux
       60  6.0000 solo
       40  4.0000 kswapd0
	        cpu-clock|
	  samples|      %|
	------------------
	       40 100.000 vmlinux
END
    shows -n -% -t 50 <<'END'
      600 60.0000 app
	      500 50.0000 app
	      100 10.0000 libw.so
END
    shows -n -m lib <<'END'
      500 50.0000 app
      350 35.0000 libw.so
       90  9.0000 vmlinux
       60  6.0000 solo
END
    equals "$(query '.rows[:3] | map([.application, .image, .percent[0]])')" \
        '[["app","app",50],["app","libw.so",10],["tool","libw.so",25]]'
}

@test "-l names the image and the application only where they vary" {
    one_application
    shows -l <<'END'
samples  %        image name               symbol name
600      60.0000  app                      hot
350      35.0000  libw.so                  work
50        5.0000  app                      cold
END
    shows -l app <<'END'
samples  %        symbol name
600      92.3077  hot
50        7.6923  cold
END
    several_applications
    shows -l -t 10 <<'END'
samples  %        image name               app name                 symbol name
500      50.0000  app                      app                      hot
250      25.0000  libw.so                  tool                     work
100      10.0000  libw.so                  app                      work
END
    shows -l -t 10 -m lib,cpu <<'END'
samples  %        app name                 symbol name
500      50.0000  app                      hot
350      35.0000  libw.so                  work
END
}

@test "-g, -w, -a and --ci add columns, and need no -l" {
    one_application
    shows -gw --limit 1 <<'END'
vma      samples  %        linenr info                 symbol name
00001000 600      60.0000  (no location information)   hot
END
    shows -la <<'END'
samples  cum. samples  %        cum. %     image name               symbol name
600      600           60.0000  60.0000    app                      hot
350      950           35.0000  95.0000    libw.so                  work
50       1000           5.0000  100.000    app                      cold
END
    shows -l --ci --limit 1 <<'END'
samples  %        95% interval  symbol name
600      60.0000  56.93-62.99   hot
END
}

@test "rows are sorted, reversed and chosen" {
    one_application
    equals "$(query '[.rows[].symbol]' -l -s symbol)" '["cold","hot","work"]'
    equals "$(query '[.rows[].symbol]' -l -s image)" '["hot","cold","work"]'
    equals "$(query '[.rows[].symbol]' -l -s image,symbol -r)" '["work","hot","cold"]'
    equals "$(query '[.rows[].symbol]' -s vma)" '["hot","cold","work"]'
    equals "$(query '[.rows[].symbol]' -lr)" '["cold","work","hot"]'
    equals "$(query '[.rows[].symbol]' -l -t 35)" '["hot","work"]'
    equals "$(query '[.rows[].symbol]' -lx)" '["hot","cold"]'
    equals "$(query '[.rows[] | .symbol, .percent[0]]' -l -i hot,cold -e cold)" '["hot",100]'
    equals "$(query '[.rows[] | .image, .samples[0]]' -e hot)" '["libw.so",350,"app",50]'
}

@test "-d gives each address as a share of its function" {
    one_application
    shows -d -t 10 <<'END'
vma      samples  %        image name               symbol name
00001000 600      60.0000  app                      hot
  00001000 100      16.6667
  00001015 500      83.3333
00001200 350      35.0000  libw.so                  work
  00001200 350      100.000
END
    shows -dna% -i hot <<'END'
00001000 600      600           100.000  100.000    hot
  00001000 100      100           16.6667  16.6667
  00001015 500      600           83.3333  100.000
END
    equals "$(query '.rows[1] | [.symbol, .image_path, .address, .samples, .percent, .inline_chain[0].symbol]' -d)" \
        '["hot","/opt/app","0x1015",[500],[50],"hot"]'
}

@test "percentages come from weights" {
    made <<'END'
weight 1000
sample 300 many
weight 9000
sample 100 heavy
END
    shows -ln <<'END'
100      75.0000  heavy
300      25.0000  many
END
}

@test "events stand side by side, with their ratio" {
    two_events
    shows <<'END'
    cycles:100000|instructions:1...|
  samples|      %|  samples|      %|       IPC|
-----------------------------------------------
      600 60.0000      1900 95.0000       3.17 app
      400 40.0000       100  5.0000       0.25 libw.so
END
    shows -l <<'END'
cycles            instructions
samples  %        samples  %        IPC       image name               symbol name
600      60.0000  1500     75.0000  2.50      app                      hot
400      40.0000  100       5.0000  0.25      libw.so                  work
0              0  400      20.0000  -         app                      cold
END
    equals "$(query '[.rows[] | [.samples, .instructions_per_cycle]]' -l)" '[[[600,1500],2.5],[[400,100],0.25],[[0,400],null]]'
    equals "$(query '[.rows[].symbol]' -l -t 20)" '["hot","work","cold"]'
}

@test "stacks give -l a total" {
    with_stacks
    shows -l <<'END'
samples  %        total %  image name               symbol name
500      50.0000  80.0000  app                      hot
400      40.0000  40.0000  libw.so                  work
98        9.8000  10.0000  app                      cold
2         0.2000   0.2000  app                      rare
0              0  100.000  app                      main
END
    equals "$(query '[.rows[] | .symbol, .total_samples[0]]' -s total -t 50)" '["main",1000,"hot",800]'
    equals "$(query '[.rows[].symbol]' -l -i work)" '["work"]'
}

@test "-c puts each function between its callers and callees" {
    with_stacks
    shows -c -t 20 <<'END'
samples  %        image name               symbol name
-------------------------------------------------------------------------------
  800      100.000  app                      main
500      50.0000  app                      hot
  500      62.5000  app                      hot [self]
  300      37.5000  libw.so                  work
-------------------------------------------------------------------------------
  100      25.0000  app                      main
  300      75.0000  app                      hot
400      40.0000  libw.so                  work
  400      100.000  libw.so                  work [self]
-------------------------------------------------------------------------------
END
    equals "$(query '.rows[0] | [.total_percent, (.callers[], .callees[] | .symbol, .percent)]' -c)" \
        '[[80],"main",[80],"work",[30]]'
    equals "$(prep -c --limit 1 --format csv | cut -d, -f1-3,15)" \
        $'entry,relation,samples,symbol\n1,function,500,hot\n1,caller,800,main\n1,callee,300,work'
}

@test "--tree goes down from main or up from the samples" {
    with_stacks
    shows --tree <<'END'
total    %        self     %        image name               symbol name
1000     100.000  0              0  app                      main
800      80.0000  500      50.0000  app                        hot
300      30.0000  300      30.0000  libw.so                      work
100      10.0000  98        9.8000  app                        cold
100      10.0000  100      10.0000  libw.so                    work
END
    contains "$(<stderr)" "1 branch under 0.5% left out: -t 0 shows all"
    shows --tree=callers -n -t 20 <<'END'
500      50.0000  500      50.0000  app                      hot
500      50.0000  0              0  app                        main
400      40.0000  400      40.0000  libw.so                  work
300      30.0000  0              0  app                        hot
300      30.0000  0              0  app                          main
END
    contains "$(prep --tree -r 2>&1)" "always hottest first"
    equals "$(query '.rows[4] | [.symbol, .depth, .total_samples]' --tree)" '["rare",3,[2]]'
}

@test "a cut stack hangs from [cut]" {
    made <<'END'
sample 300 main;hot
end 2
sample 100 deep;hot
END
    shows --tree -n <<'END'
300      75.0000  0              0  main
300      75.0000  300      75.0000    hot
100      25.0000  0              0  [cut]
100      25.0000  0              0    deep
100      25.0000  100      25.0000      hot
END
    equals "$(query '.rows[] | select(.symbol == "deep") | [.callers[].symbol]' -c)" '["[cut]"]'
}

@test "recursion counts once, however deep" {
    made <<END
sample 60 main;even;odd;even;odd;even
sample 40 main$(printf ';fib%.0s' {1..3000})
END
    equals "$(query '[.rows[] | .symbol, .total_percent[0]]' -l)" '["even",60,"fib",40,"main",100,"odd",60]'
    equals "$(query '[.rows[] | .symbol, .total_percent[0]]' --lines)" '["even",60,"fib",40,"main",100,"odd",60]'
    equals "$(query '[.rows[:2][].callees[] | .symbol, .samples[0]]' -c)" '["odd",60,"fib",40]'
    equals "$(query '[(.rows | length), ([.rows[].total_percent[0]] | max)]' --tree)" '[3006,100]'
    contains "$(prep --tree | tail -1)" "fib [depth 3001]"
    between "$(prep --tree | wc -L)" 100 160
}

@test "--by names processes, threads, CPUs and cgroups" {
    several_applications
    shows --by process <<'END'
samples  %        pid      process
600      60.0000  10       app
300      30.0000  20       tool
60        6.0000  30       solo
40        4.0000  2        kswapd0
END
    shows --by thread tgid:10 <<'END'
samples  %        pid      tid      app name                 thread
300      50.0000  10       10       app                      app
300      50.0000  10       11       app                      worker
END
    shows --by cpu <<'END'
samples  %        cpu
700      70.0000  cpu1
300      30.0000  cpu0
END
    shows --by cgroup <<'END'
samples  %        cgroup
600      60.0000  /web
360      36.0000  /batch
40        4.0000  /
END
    equals "$(query '.rows[0] | [.name, .cpu]' --by cpu)" '["cpu1",1]'
    equals "$(query '.rows[1] | [.name, .pid, .tid]' --by thread)" '["worker",10,11]'
}

@test "a task is one row through exec and renaming, and a number used again is another" {
    made <<'END'
thread 10 11 sh sh
sample 1 f
thread 10 11 before app
sample 10 f
thread 10 11 after app
sample 40 f
thread 10 11 other other
sample 5 f
END
    equals "$(query '[.rows[] | .name, .samples[0]]' --by thread)" '["after",51,"other",5]'
    equals "$(query '[.rows[] | .name, .samples[0]]' --by process)" '["app",51,"other",5]'
}

@test "--by time shows each step, also an empty one, with its top function" {
    made <<'END'
sample 100 early
sample 20 late
time 2000000
sample 240 late
END
    shows --by time=1s <<'END'
Steps of 1.0 s from 2020-01-01T00:00:00
time      samples  %                                  top function
00:00:00  120      33.3333  ############              early
00:00:01  0              0
00:00:02  240      66.6667  ########################  late
END
    equals "$(query '[.step_us, (.rows[] | .name, .symbol)]' --by time=500ms --limit 1)" \
        '[500000,"2020-01-01T00:00:02.000","late"]'
    equals "$(TZ=JST-9 query '.rows[0].name' --by time=1s)" '"2020-01-01T09:00:00"'
    between "$(query '.rows | length' --by time)" 10 41
}

@test "--info tells what was recorded and how well" {
    made <<'END'
ring 1048576
user 900
system 100
lost 3
sample 750 hot
sample 250 libw.so`?
END
    prep --info 2>stderr | grep -v '^  size ' >actual
    diff -u - actual <<'END'
Recording
  file            prec_data/current.prec
  ring size       1.0 MiB
  format          1.1
  state           finished
Run 1
  of              a command
  command         ./app
  started         2020-01-01T00:00:00
  wall time       1.0 s
  CPU time        900 ms user, 100 ms system
  exit status     0
  host            host
  kernel          6.1.0
  architecture    x86_64
  CPU             Test CPU
  CPUs            2
  stacks          none
  covers          2020-01-01T00:00:00..2020-01-01T00:00:01
  samples         1000 written, 1000 in the file, 3 lost
Events
  cpu-clock       1000 samples at 1000 Hz, standing for 1.0 s, user and kernel mode
Images
  app             75.00%
  libw.so         25.00%
Quality
  complete        yes
  lost            3
  unnamed         250
  warnings        2
END
    equals "$(query '[.recordings[0].finished, .quality.lost, (.rows[] | select(.name == "host") | .value)]' --info)" \
        '[true,3,"host"]'
}

@test "the rows of every view add up to the total" {
    several_applications
    local view
    for view in "" -l -d --lines "-l -m lib" --by={process,thread,cpu,cgroup,file,time}; do
        # shellcheck disable=SC2086 # a view can be several words
        equals "$view $(query '[([.rows[].samples[0]] | add), ([.rows[].percent[0]] | add | round)]' $view)" \
            "$view [1000,100]"
    done
    with_stacks
    for view in -l -c --lines --tree --tree=callers; do
        equals "$view $(query '[.rows[].samples[0]] | add' $view)" "$view 1000"
    done
}

@test "simulated counts say so, and have no interval, stacks or times" {
    made <<'END'
event L1-dcache-load-misses simulated
event L1-dcache-loads simulated
sample 1234567890 hot
use 1
sample 4938271560 hot
END
    shows -l --ci <<'END'
Simulated: callgrind, with D1 32 KiB, 8-way, 64-byte lines
L1-dcache-load-misses L1-dcache-loads
count      %          count      %        rd miss%  symbol name
1234567890 100.000    4938271560 100.000  25.00     hot
END
    contains "$(<stderr)" "--ci has no interval"
    equals "$(query '[.events[0].simulated, (.rows[0] | .samples[0], has("low"))]' -l)" '[true,1234567890,false]'
    contains "$(prep -l --format csv 2>&1 >/dev/null)" "simulated"
    refuses 1 "a simulated recording has none" -c
    refuses 1 "a simulated recording has none" --tree
    refuses 1 "simulated" --by time
}

@test "a view of stacks says how to get them" {
    one_application
    refuses 1 "--tree needs call stacks, and this recording has none. Record again with prec -g" --tree
    refuses 1 "prec -g" -c
}

@test "every view of an empty recording is empty, and no error" {
    made <<<stacks
    local view
    for view in -n -l -d -c --lines --tree --by={process,thread,cpu,cgroup,file,time}; do
        equals "$view $(query .rows "$view")" "$view []"
        prep "$view" -n >actual
        equals "$view $(tr -d - <actual)" "$view "
    done
    reports "0 written, 0 in the file" --info
}
