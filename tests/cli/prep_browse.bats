#!/usr/bin/env bats
# prep --browse, on a real terminal: a tmux server of the test's own.

load common
load prep

setup() {
    common_setup
    needs tmux
    seq -f 'statement_%g();' 60 >app.c
    made <<END
event cpu-clock
event faults period=1
thread 10 10 app /opt/app
sample 400 main@@$PWD/app.c:1+1;db::hot(int)@@$PWD/app.c:40+5
sample 100 main@@$PWD/app.c:1+1;db::hot(int)@@$PWD/app.c:40+2
sample 300 main@@$PWD/app.c:1+2;parse@@$PWD/app.c:20+1;/usr/lib/libc.so.6\`malloc
thread 10 11 worker /opt/app
sample 200 serve@@$PWD/app.c:10;\x1b]0;title\x07\x1b[2Jodd
use 1
sample 250 serve@@$PWD/app.c:10;grow@@$PWD/app.c:30
END
}

teardown() {
    [[ ! -S socket ]] || terminal kill-server || true
    common_teardown
}

# The socket's path is relative, since a whole one can be too long.
terminal() { LC_ALL=C.UTF-8 tmux -S socket -f /dev/null "$@"; }

# browse [ARGUMENT...]: starts the browser at 80x24. When it has ended, ./status has its exit status, and the files
# before and after have the terminal's modes.
browse() {
    printf '%q ' prep --browse "$@" >invocation
    cat >session <<'END'
trap : INT
stty -g >before
echo the shell was here
bash -c 'echo $$ >pid; eval "exec $(<invocation)"'
status=$?
stty -g >after
echo $status >status
echo the shell is back
read -r
END
    terminal new-session -d -x 80 -y 24 "bash session" 3>&-
    sees "q quit"
}

has_on_screen() { terminal capture-pane -p >screen && grep -Eq -- "$1" screen; }
# sees PATTERN: waits until a line of the screen matches.
sees() { eventually has_on_screen "$1" || fail "$(<screen)"; }

# press PATTERN KEY...: presses the keys, and waits for the pattern.
press() {
    terminal send-keys "${@:2}"
    sees "$1"
}

# ended STATUS: the browser has ended so, and the terminal is as it was before.
ended() {
    sees "the shell is back"
    equals "$(<status)" "$1"
    cmp before after
    contains "$(<screen)" "the shell was here"
    equals "$(terminal display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}')" "0 1 0"
}

@test "it opens on the hot functions, and Enter goes to the hottest line and back" {
    browse
    sees '^prep -l *$'
    sees '^> 500 +50.0000 .* db::hot$'
    press '^> +400 40.0000 .* 45  statement_45' Enter
    sees '^pannotate -s --include-file app.c *$'
    press '^> .* 21  statement_21|^> .* 42  statement_42|^> .* 10  statement_10' Tab
    press '^> .* 45  statement_45' BTab
    press '^> .* 7  statement_7' / 'ment_7(' Enter
    press '^> 500 .* db::hot$' Escape
    terminal send-keys q
    ended 0
}

@test "keys give the calls, the trees, the lines, a search and the help" {
    browse event:cpu-clock
    press '^> .* parse$' / PARS Enter
    press '^prep -c event:cpu-clock' c
    sees '^    300 +100.000 .* main$'
    sees '^    300 +100.000 .* malloc$'
    press '^prep --tree event' t
    sees '^> 300 .*   parse$'
    press '^prep --tree=callers event' u
    press '^prep --lines event' L
    sees '^> 400 .* app.c:45 .* statement_45'
    press '^prep -l -s total event' l s
    sees '^> 0 +0 +80.0000 .* main$'
    press "'nothing' is not found here" / nothing Enter
    press 'open .EDITOR at this line' '?'
    press '^prep -l -s total event' Left
}

@test "keys narrow and widen, and the top line is a command that prints the same" {
    browse
    press '^prep -l --focus db::hot *$' f
    sees '^> 500 +100.000'
    press '^prep -l *$' b
    press '^prep -l --ignore db::hot *$' i
    press '^prep -l --ignore db::hot --own *$' o
    sees ' 300 +60.0000 .* parse$'
    contains "$(eval "$(head -1 screen)" | grep parse)" "300      60.0000"
    press '^prep -l *$' a
    press '^> 800 .* app$' T
    press '^prep -l tid:11 *$' Down Enter
    press '^> all events' e
    press '^prep -l tid:11 event:faults *$' End Enter
    sees '^> 250 +100.000 .* grow$'
    press '^prep -l tid:11 *$' b
}

@test "it shows the warnings, and says why a key cannot work" {
    printf 'lost 7\nsample 5 hot\n' | made
    browse
    sees '^2 warnings \(w\): 7 samples were lost'
    press '- only 5 samples of cpu-clock' w
    press 'needs call stacks, and this recording has none' b t
    press 'hot has no source lines' Enter
}

@test "a real function's instructions follow its source, and the editor opens at the line" {
    example
    prec ./matmul
    local line
    line=$(query '.rows[0].line' --lines)
    printf '#!/bin/sh\nprintf "%%s\\n" "$@" >arguments\n' >editor
    chmod +x editor
    EDITOR="$PWD/editor --wait" browse ./matmul
    press "^> .* $line  " Enter
    press '^> +[0-9]+ +[0-9.]+ +[0-9a-f]+:  [a-z]' Enter
    sees '^pannotate -as -i '
    press '^pannotate -s' b E
    eventually test -s arguments
    equals "$(paste -sd' ' arguments)" "--wait +$line $PWD/matmul.c"
    rm matmul.c
    press 'cannot find the source matmul.c' E
    press '^prep -l' b
    terminal send-keys q
    ended 0
}

@test "it survives any size, and a name's escape codes stay text" {
    browse
    sees 'x1b\[2Jodd'
    lacks "$(terminal display -p 'title: #{pane_title}.')" "title: title."
    terminal resize-window -x 3 -y 2
    press '^Ent$' t c Enter '?' w b b b b b t
    terminal resize-window -x 140 -y 40
    sees '^prep --tree'
    sees 'image name {15}symbol name'
    press '^> .*grow|^> .*odd' End
    equals "$(grep -n 'q quit' screen | cut -d: -f1)" 40
}

has_colour() { terminal capture-pane -pe | grep -q $'\e\\[3[1-7]m'; }

@test "it has colour, unless NO_COLOR is set" {
    unset NO_COLOR
    browse
    has_colour
    terminal send-keys q
    ended 0
    terminal set-environment -g NO_COLOR 1
    terminal respawn-pane -k "bash session"
    sees '^> 500 '
    run -1 has_colour
}

@test "every way of ending restores the terminal" {
    browse
    terminal send-keys C-c
    ended 130
    local signal
    for signal in TERM HUP ABRT; do
        terminal respawn-pane -k "ulimit -c 0; bash session"
        sees '^> 500 '
        kill -$signal "$(<pid)"
        ended $((128 + $(kill -l $signal)))
    done
}

is_gone() { [[ ! -e /proc/$1/exe ]]; }

@test "it ends when its terminal goes away, also under nohup" {
    terminal new-session -d -x 80 -y 24 "trap '' HUP; echo \$\$ >pid; exec prep --browse" 3>&-
    sees "q quit"
    STARTED+=("$(<pid)")
    terminal kill-server
    eventually is_gone "$(<pid)"
}

shown_samples() { has_on_screen '^> .* spin$' && awk '/^> / { print $2 }' screen; }
shows_more_than() { (($(shown_samples || echo 0) > $1)); }
has_stopped_following() { has_on_screen "^> $1 " && ! grep -q 'still being recorded' screen; }

@test "it follows a recording until the recorder stops" {
    rm -r prec_data
    gcc -O2 -g -DSPIN=spin -o spin "$ROOT/tests/workloads/spin.c"
    start prec ./spin 60000
    local recorder=$!
    eventually prep --info
    browse --follow=100ms
    eventually shows_more_than 0
    eventually shows_more_than "$(shown_samples)"
    press 'still being recorded' w
    terminal send-keys b
    kill -TERM "$recorder"
    wait "$recorder" || true
    eventually has_stopped_following "$(query '.rows[0].samples[0]' -l)"
}

@test "it refuses what it cannot show, and a plain report loads no ncurses" {
    refuses 2 "--browse needs a terminal" --browse
    refuses 2 "Leave out --diff" --browse --diff
    refuses 2 "cannot open on -d" --browse -d
    LD_DEBUG=files prep -l >actual 2>libraries
    contains "$(<libraries)" libc.so
    lacks "$(<libraries)" ncurses
    # ncurses leaks its own state when it fails to start.
    forgo_leak_check
    TERM=no-such-terminal run -1 script -qec "prep --browse" /dev/null
    contains "$output" "does not know the terminal 'no-such-terminal'"
}
