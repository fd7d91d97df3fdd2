# shellcheck shell=bash
# What a scenario can use. It runs under `set -eu` in an empty directory of its own, with the build
# first on PATH, $ROOT as the checkout and $CCGYM_DIR set to a place where no daemon runs yet.

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

skip() {
    echo "$*" >"$SCRATCH/skipped"
    exit 0
}

need() {
    local tool
    for tool; do
        command -v "$tool" >/dev/null || skip "$tool is not installed"
    done
}

has_plugin() { # [CLANG]
    local version
    version=$("${1:-$CLANG}" -dumpversion)
    [[ -e $BUILD/llvm/ccgym-llvm-${version%.*}.so ]]
}

need_plugin() { # [CLANG]
    need "${1:-$CLANG}"
    has_plugin "$@" || skip "the LLVM plugin is not built for ${1:-$CLANG}"
}

# A command that fails prints nothing too, so `same "" "$(COMMAND)"` also wants a status of 0.
same() { # WANTED GOT
    local status=$?
    [[ $1 == "$2" ]] || fail "wanted \"$1\", got \"$2\""
    [[ $1 || $status == 0 ]] || fail "the text is empty, but its command ended with status $status"
}

has() { # FILE PATTERN
    grep -Eq -- "$2" "$1" || fail "$1 lacks /$2/: $(head -c 2000 "$1")"
}

# FILE must be readable. If it is <(COMMAND), the command must succeed.
lacks() { # FILE PATTERN
    local producer=${!:-} found status=0
    [[ $2 != *'\|'* ]] || fail "/$2/ is an extended pattern, so its alternatives need a bare |"
    found=$(grep -Ea -- "$2" "$1" | tr -d '\0'; exit "${PIPESTATUS[0]}") || status=$?
    ((status != 0)) || fail "$1 has /$2/: ${found:0:2000}"
    ((status == 1)) || fail "cannot search $1 for /$2/"
    [[ $1 != /dev/fd/* ]] || wait "$producer" || fail "the command behind $1 ended with status $?"
}

differ() { # FILE FILE
    [[ -s $1 && -s $2 ]] || fail "$1 or $2 is empty"
    local status=0
    cmp -s "$1" "$2" || status=$?
    ((status == 1)) || fail "$1 and $2 are the same, or cannot be read"
}

exits() { # STATUS COMMAND...
    local wanted=$1 got=0
    shift
    "$@" || got=$?
    [[ $got == "$wanted" ]] || fail "status $got and not $wanted from: $*"
}

# The limit only keeps a failing test from hanging.
eventually() { # COMMAND...
    local until=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < until)) || fail "never came true: $*"
        sleep 0.02
    done
}

lines() { # FILE
    paste -sd ' ' "$1"
}

status() { # JQ-FILTER
    ccgym status --json | jq -r "$1"
}

status_is() { # JQ-FILTER VALUE
    [[ $(status "$1" 2>/dev/null) == "$2" ]]
}

# Without the socket to each worker, which starts with its plugin's first job.
descriptors() {
    local open=("/proc/$daemon/fd"/*)
    echo $((${#open[@]} - $(pgrep -cP "$daemon" -fx 'ccgymd --worker' || true)))
}

# Sets $daemon. Its log goes to daemon.log. $daemon_prefix is a command to start it under.
start_daemon() { # SETTINGS...
    "${daemon_prefix[@]}" ccgymd "$@" 2>>daemon.log &
    daemon=$!
    eventually status_is .pid "$daemon"
    eventually has_no_connection
    idle_descriptors=$(descriptors)
}
daemon_prefix=()

has_no_connection() {
    (($(find "/proc/$daemon/fd" -lname 'socket:*' 2>/dev/null | wc -l) <= 1))
}

# The config is on stdin.
start_configured() { # SETTINGS...
    cat >ccgym.yaml
    start_daemon --config ccgym.yaml "$@"
}

is_idle() {
    local jobs
    (($(descriptors) <= idle_descriptors)) && jobs=$(ls -A "$CCGYM_DIR/jobs") && [[ -z $jobs ]]
}

# It is asleep, and has not woken in between.
is_asleep() {
    local before
    before=$(grep -E '^State|ctxt_switches' "/proc/${daemon:?}/status")
    sleep 0.3
    [[ $before == *sleeping* && $before == "$(grep -E '^State|ctxt_switches' "/proc/${daemon:?}/status")" ]]
}

# Proves that no descriptor or FIFO is left, and that the daemon ends cleanly.
stop_daemon() {
    eventually is_idle
    kill "$daemon"
    exits 0 wait "$daemon"
    lacks daemon.log 'did not close cleanly'
    daemon=
}

kill_daemon() {
    kill -KILL "$daemon"
    wait "$daemon" 2>/dev/null || true
    daemon=
}

make_pair() { # NAME
    mkdir -p "$CCGYM_DIR/pipes"
    mkfifo "$CCGYM_DIR/pipes/$1.in" "$CCGYM_DIR/pipes/$1.out"
}

remove_pair() { # NAME
    rm "$CCGYM_DIR/pipes/$1.in" "$CCGYM_DIR/pipes/$1.out"
}

bare_sim() { # PAIR ARGS...
    timeout 60 simcc "-inliner-interactive-channel-base=$CCGYM_DIR/pipes/$1" "${@:2}"
}

# Simulated compilers with -Dgate=gate stop after their first decision until open_gate.
close_gate() {
    exec 9>gate
    flock 9
}

open_gate() {
    flock -u 9
}

at_gate() { # COUNT
    (($(find . -maxdepth 1 -name 'gate.*' | wc -l) >= $1))
}

# Two C++ sources that share inline functions, and a main.
project() {
    cp "$ROOT"/tests/system/project/* .
}

# A program with calls to inline and too few registers, which prints a checksum.
sample() {
    cp "$ROOT/tests/system/sample.c" "${1:-sample.c}"
}

PLUGIN_KINDS=llvm-inline,llvm-gate,llvm-order

# Under `default`, gates and pass order are not even asked about. This policy is asked.
start_with_safe_advice() {
    echo default >safe.txt
    start_daemon --env $PLUGIN_KINDS --policy sequence:safe.txt
}

decisions_of() { # KIND
    status ".environments[] | select(.kind == \"$1\") | .decisions"
}

# It never answers a job whose source has "silent" in its name, so that compiler waits in a pass.
start_with_a_silent_gate() {
    start_configured --env e <<YAML
environments: {e: {kind: llvm-gate, policy: $BUILD/tests/faulty.so, limits: {deadline: none}}}
YAML
}

# Prints the process of this scenario's that has a gate's pair open, other than the daemon.
gate_asker() {
    local pid
    for pid in $(find /proc/[0-9]*/fd -lname "$CCGYM_DIR/*llvm-gate*.in" 2>/dev/null | cut -d/ -f3 || true); do
        [[ $pid == "$daemon" ]] || { echo "$pid" && return; }
    done
    return 1
}
