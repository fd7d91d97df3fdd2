# shellcheck shell=sh
# Runs the command in its arguments with the advice that the two functions above give.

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

case ${1%%=*} in "$1" | *[!A-Za-z0-9_]*) ;; *) set -- env "$@" ;; esac
# ccgym has the last word, and a command that is wrapped twice gets its advice once.
if [ "${CCGYM_EXPORT-}" = off ] || [ -n "${CCGYM_JOURNAL+set}" ]; then exec "$@"; fi
for word; do
    case $word in
    "$0" | ccgym | */ccgym) exec "$@" ;;
    -*) break ;;
    esac
done

set -f
output=a.out links=yes makes_code=yes level='' given='' before='' options='' gates='' compiler='' files=0
each_word read_option "$@"
case $makes_code:$level in :* | *:-O0 | *:-Og) exec "$@" ;; esac
before='' files=0
[ -z "$level" ] || each_word read_source "$@"
[ -z "$links" ] || advise_link "$output"
[ -n "$options$gates" ] || exec "$@"

version=$(LC_ALL=C CCACHE_DISABLE=1 "$@" --version 2>/dev/null)
case "$version
" in
*"${compiler#gcc}
"*) ;;
*)
    printf '%s: %s gets no advice, which is for %s\n' "${0##*/}" "${output##*/}" "$compiler" >&2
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
printf '%s: %s failed with the advice, and is built without\n' "${0##*/}" "${output##*/}" >&2
exit 0
