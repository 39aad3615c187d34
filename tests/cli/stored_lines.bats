#!/usr/bin/env bats
# Frames that are in no ELF file, and whose functions, files and lines the recording itself holds.

load common

record_script() {
    printf '%s\n' 'def work():' '    slow()' '    fast()' 'def main():' '    work()' >app.py
    printf '%s\n' 'def work():' '    other()' >lib.py
    synthesize script.prec <<EOF
sample 600 main@@$PWD/app.py:4+1;work@@$PWD/app.py:1+1
sample 300 main@@$PWD/app.py:4+1;work@@$PWD/app.py:1+2
sample 100 main@@$PWD/app.py:4+1;work@@$PWD/lib.py:1+1
EOF
}

# counts_of TEXT: the samples on the line of a listing that holds it.
counts_of() {
    awk -v text="$1" 'index($0, text) { print $1 }' listing
}

@test "stored lines are rows, and functions of one name in two files stay apart" {
    record_script
    equals "$(prep --lines --format json script.prec | jq -c '[.rows[] | [.symbol, .line, .samples[0]]]')" \
        '[["work",2,600],["work",3,300],["work",2,100],["main",5,0]]'
    equals "$(prep -l --format json script.prec | jq -c '[.rows[] | select(.symbol == "work") | .samples[0]]')" \
        '[900,100]'
}

@test "stored lines are annotated, with their callers' lines under --total" {
    record_script
    pannotate --source script.prec >listing
    equals "$(counts_of 'slow()') $(counts_of 'fast()') $(counts_of 'other()')" '600 300 100'
    pannotate --source --total script.prec >listing
    equals "$(counts_of '    work()')" 1000
}

@test "an archive keeps the sources of stored lines" {
    record_script
    prep --archive kept.archive script.prec
    rm app.py lib.py script.prec
    pannotate --source kept.archive >listing
    equals "$(counts_of 'slow()') $(counts_of 'other()')" '600 100'
}
