# Bash completion for prec, prep, pannotate and pcount. Options are read from --help, so they cannot drift.
# shellcheck shell=bash

_prec_options() {
    "$1" --help 2>/dev/null | sed -n 's/^  \(-., \|    \)\(--[a-z0-9-]*\).*/\2/p'
}

# The words that an option takes, where they are few.
_prec_values() {
    case $1:$2 in
    prep:--format) echo text markdown json csv folded svg html pprof callgrind firefox ;;
    pcount:--format) echo text json csv ;;
    pannotate:--format) echo text json ;;
    prep:--by) echo process thread cpu cgroup file time state wait data ;;
    *:--inline) echo user all none ;;
    *:--demangle) echo none normal smart short ;;
    prec:--callgraph) echo dwarf fp ;;
    *:--simulate) echo exact fast ;;
    prec:-e | pcount:-e | *:--events)
        echo cycles instructions cache-misses cache-references branches branch-misses cpu-clock page-faults
        ;;
    esac
}

_prec() {
    local tool=${1##*/} word=${2#=} option=$3 words
    [[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}
    words=$(_prec_values "$tool" "$option")
    if [[ $word == -* ]]; then
        words=$(_prec_options "$1")
    elif [[ -z $words && $word && $word != */* && $tool =~ ^(prec|pcount)$ ]]; then
        words=$(compgen -c -- "$word")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _prec prec prep pannotate pcount
