# shellcheck shell=sh disable=SC2016,SC2154,SC3013 # what stands above sets these, and every sh has -ef
# Runs the command in its arguments with the advice that the two functions above give. With
# `--watch SHELL... RECIPE`, it runs that, and says which of its commands go without their advice.

# Adds options, unless a word of the command matches one of the patterns.
add() { # PATTERNS OPTION...
    eval "for word in \$given; do case \$word in $1) return ;; esac; done"
    shift
    for word; do
        case $word in
        -fdisable-*) gates="$gates $word" ;;
        *) options="$options $word" ;;
        esac
    done
}

# shellcheck disable=SC2317 # the advice calls it
whole_path() { # PATH
    case $1 in */*) folder=${1%/*}/ ;; *) folder=. ;; esac
    (cd -P . && CDPATH='' cd -- "$folder" && printf '%s/%s' "${PWD%/}" "${1##*/}") 2>/dev/null
}

# The tuned source's path starts from the advice file's folder, or from the nearest one above that
# has such a file. An SDK may be anywhere.
# shellcheck disable=SC2317
is_tuned() { # GIVEN TUNED
    tuned=$(printf %b "$2")
    folder=$(dirname -- "$0")/$(printf %b "$ccgym_home")
    until [ -e "$folder/$tuned" ] || [ "$folder" -ef / ] || [ ! -d "$folder" ]; do folder=$folder/..; done
    if [ "$1" -ef "$folder/$tuned" ] || { [ -n "$watches" ] && [ ! -e "$1" ]; }; then return 0; fi
    case $(whole_path "$1") in
    */"${tuned#"${tuned%/*/*/*}"/}") case $tuned in */*/*) [ -e "$folder/$tuned" ] || return 0 ;; esac ;;
    esac
    [ -n "$watches" ] || printf '%s: %s gets no advice, which is for another file of its name\n' "$me" "${1##*/}" >&2
    return 1
}

# A command of gcc's that links has the rules of its output, and not of its sources.
# shellcheck disable=SC2317
is_compile() { # SOURCE
    [ -n "$links" ] || return 0
    [ -n "$watches" ] || printf '%s: %s gets no advice, which is for a compile with -c\n' "$me" "${1##*/}" >&2
    return 1
}

# Calls a function on each word, with response files read. A quoted blank in one still splits a word.
each_word() { # FUNCTION WORD...
    visit=$1
    shift
    for each; do
        # shellcheck disable=SC2046
        if [ "${each#@}" != "$each" ] && [ -f "${each#@}" ] && [ $((files += 1)) -lt 100 ]; then
            each_word "$visit" $(tr -d "\"'\r" <"${each#@}")
        else
            "$visit" "$each"
            before=$each
        fi
    done
}

# shellcheck disable=SC2317 # each_word calls it
read_option() { # WORD
    case $before:$1 in
    -o:*) output=$1 ;;
    -X*:* | -mllvm:*) given="$given $1" ;;
    *:-E | *:-M | *:-MM | *:-fsyntax-only | *:--version | *:-###) makes_code= ;;
    *:-c | *:-S) links= ;;
    *:-o?*) output=${1#-o} ;;
    *:-O*) level=$1 ;;
    *:--optimize | *:--optimize=*) level=-O${1#--optimize=} ;;
    *:-Wl,*) given="$given $(IFS=, && for part in $1; do printf '%s ' "$part"; done)" ;;
    *:-*) given="$given $1" ;;
    esac
}

# shellcheck disable=SC2317
read_source() { # WORD
    case $before in
    -o | -M[FTQ] | -include | -imacros) ;;
    *) advise_source "$1" "$output" ;;
    esac
}

has_advice() { # COMMAND...
    output=a.out links=yes makes_code=yes level='' given='' before='' options='' gates='' compiler='' files=0
    each_word read_option "$@"
    case $makes_code:$level in :* | *:-O0 | *:-Og) return 1 ;; esac
    before='' files=0
    [ -z "$level" ] || each_word read_source "$@"
    [ -z "$links" ] || advise_link "$output"
    [ -n "$options$gates" ]
}

# ccgym has the last word, and a command that is wrapped twice gets its advice once.
is_wrapped() { # COMMAND...
    for word; do
        case $word in
        "$me" | */"$me" | ccgym | */ccgym) return 0 ;;
        -*) break ;;
        esac
    done
    return 1
}

# libtool links a library with a compiler of its own, and under a longer name.
libtool_misses() { # COMMAND...
    library='' script=''
    for word; do
        case $before:$word in -o:*.la) library=${word##*/} ;; *libtool) script=$word ;; esac
        before=$word
    done
    output=$library
    [ -n "$library" ] && ! grep -qsF "$me" "$script" &&
        grep -F "${library%.la}.so" "$0" | grep -q '^ *\*/'
}

names_compiler() { # COMMAND...
    for word; do
        case ${word##*/} in
        -* | '#'* | echo | printf) break ;;
        *cc | *++ | *clang | *cc-[0-9]* | *++-[0-9]* | *clang-[0-9]*) return 0 ;;
        esac
    done
    return 1
}

watch() { # COMMAND...
    case " $* " in
    *" --mode=link "*.la" "*) libtool_misses "$@" || return ;;
    *"$me"*) return ;;
    *" -o"* | *" -c "*) names_compiler "$@" && ! is_wrapped "$@" && has_advice "$@" || return ;;
    *) return ;;
    esac
    printf '%s: a command for %s misses its advice (name its compiler as: sh %s COMPILER)\n' \
        "$me" "${output##*/}" "$me" >&2
}

is_off() { [ "${CCGYM_EXPORT-}" = off ] || [ -n "${CCGYM_JOURNAL+set}" ]; }

if [ "$1" = --watch ]; then
    shift
    # shellcheck disable=SC2030,SC2031,SC2086,SC2162 # a line may go on after a backslash, and is split into words
    is_off || (
        set +eu -f
        PATH=$PATH:/usr/bin:/bin
        me=${0##*/} watches=yes before=''
        for recipe; do :; done
        case $recipe in *-[co]*) ;; *) exit ;; esac
        printf '%s\n' "$recipe" | tr -d "\"'()" | tr ';&|' '[\n*]' | while read line; do watch $line; done
    ) || :
    exec "$@"
fi

set -f
me=${0##*/} watches=''
case ${1%%=*} in "$1" | *[!A-Za-z0-9_]*) ;; *) set -- env "$@" ;; esac
if is_off || is_wrapped "$@" || ! has_advice "$@"; then exec "$@"; fi

version=$(LC_ALL=C CCACHE_DISABLE=1 "$@" --version 2>/dev/null)
case "$version
" in
*"${compiler#gcc}
"*) ;;
*)
    printf '%s: %s gets no advice, which is for %s\n' "$me" "${output##*/}" "$compiler" >&2
    exec "$@"
    ;;
esac

scratch=$(mktemp -d) || exec "$@"
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' HUP INT TERM
[ ! -t 2 ] || add '-f*color*' -fdiagnostics-color
case $compiler in
gcc*) ;;
*) options="--start-no-unused-arguments $options --end-no-unused-arguments" ;;
esac
# More would not fit the variable in which gcc passes its options on.
specs=
if [ ${#gates} -gt 32768 ]; then
    printf '*cc1_options:\n+%s\n\n' "$gates" >"$scratch/specs"
    specs=-specs=$scratch/specs gates=
fi
# shellcheck disable=SC2086 # the options are a list
if "$@" $options $gates ${specs:+"$specs"} 2>"$scratch/errors"; then
    # gcc has a note for each pass that it skips.
    note="^($(printf '\033')\\[[0-9;]*[mK])*(cc1[a-z]*|lto1):.* (tree|rtl)-[a-z0-9_-]+( |\$)"
    LC_ALL=C grep -Eav "$note" "$scratch/errors" >&2
    exit 0
fi
"$@" || exit
printf '%s: %s failed with the advice, and is built without\n' "$me" "${output##*/}" >&2
exit 0
