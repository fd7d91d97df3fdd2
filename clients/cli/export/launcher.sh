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

# ccgym has the last word, and a command that is wrapped twice gets its advice once.
[ -z "${CCGYM_JOURNAL+set}" ] || exec "$@"
for word; do
    case $word in
    "$0" | ccgym | */ccgym) exec "$@" ;;
    -*) break ;;
    esac
done

set -f
output=a.out links=yes level='' given='' before='' options='' gates='' compiler=''
for word; do
    case $before:$word in
    -o:*) output=$word ;;
    -X*:* | -mllvm:*) given="$given $word" ;;
    *:-E | *:-M | *:-MM | *:-fsyntax-only | *:--version | *:-###) exec "$@" ;;
    *:-c | *:-S) links= ;;
    *:-o?*) output=${word#-o} ;;
    *:-O*) level=$word ;;
    *:-Wl,*) given="$given $(IFS=, && for part in $word; do printf '%s ' "$part"; done)" ;;
    *:-*) given="$given $word" ;;
    esac
    before=$word
done
case $level in -O0 | -Og) exec "$@" ;; esac
before=
for source; do
    case $before in
    -o | -M[FTQ] | -include | -imacros) ;;
    *) [ -z "$level" ] || advise_source "$source" "$output" ;;
    esac
    before=$source
done
[ -z "$links" ] || advise_link "$output"
[ -n "$options$gates" ] || exec "$@"

version=$(LC_ALL=C "$@" --version 2>/dev/null)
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
printf '*cc1_options:\n+%s\n\n' "$gates" >"$scratch/specs"
# shellcheck disable=SC2086 # the options are a list
if "$@" $options ${gates:+"-specs=$scratch/specs"} 2>"$scratch/errors"; then
    # gcc has a note for each pass that it skips.
    note="^($(printf '\033')\\[[0-9;]*[mK])*(cc1[a-z]*|lto1):.* (tree|rtl)-[a-z]"
    LC_ALL=C grep -Eav "$note" "$scratch/errors" >&2
    exit 0
fi
"$@" || exit
printf '%s: %s failed with the advice, and is built without\n' "${0##*/}" "${output##*/}" >&2
exit 0
