# shellcheck shell=bash disable=SC2034 # what it shares with the scenarios
# What the scenarios for `ccgym tune -- BUILD` share.

SMALL="-Oz -ffunction-sections -fdata-sections"
LLD="-fuse-ld=lld -Wl,--gc-sections,--icf=all"

# By binutils, and not by ccgym.
loaded() { # FILE
    size -t "$1" | awk 'END { print $1 + $2 }'
}

# The C++ project, as `app`.
make_project() { # [OPTIONS]
    project
    printf '%s\n' "CXXFLAGS = $SMALL ${1:-}" "LDFLAGS = $LLD" 'app: left.o main.o right.o' \
        $'\t$(CXX) $(CXXFLAGS) $(LDFLAGS) $^ -o $@' >Makefile
    MAKE=(make -sB CXX="ccgym $CLANGXX")
}

GCC=${GCC:-gcc}
GXX=${GCC/%gcc/g++}

# The same for gcc, with a C file too.
make_gcc_project() { # OPTIONS
    project
    sample
    printf '%s\n' "CC = $GCC" "CXX = $GXX" "CFLAGS = -Os -Wall -Werror -ffunction-sections $1" \
        $'CXXFLAGS = $(CFLAGS)\nsample.o: CFLAGS += -Dmain=other' 'app: left.o main.o right.o sample.o' \
        $'\t$(CXX) $(CXXFLAGS) -Wl,--gc-sections,-u,other $^ -o $@' >Makefile
    MAKE=(make -sB CC="ccgym $GCC" CXX="ccgym $GXX")
}

without_ccgym() { # COMMAND...
    PATH=/usr/bin:/bin bash -c '! command -v ccgym && "$@"' - "$@"
}

# The budget is in trials, so that a slow machine finds as much as a fast one.
tune() { # OPTIONS... -- BUILD...
    ccgym tune -o app.advice -j 1 --trials "${TRIALS:-14}" "$@" >table 2>said ||
        { local status=$?; cat said >&2; return $status; }
}

verify() { # BUILD...
    ccgym run --verify --policy replay:app.advice -- "$@" 2>verified || fail "$(cat verified)"
    lacks verified warning
}

# The table, the summary, the page, the advice and the rebuilt file all say the same.
agrees() { # PLAIN TUNED
    (($2 < $1)) || fail "no gain from $1: $(cat said)"
    same "$1 $2 $2" "$(awk '/ plain$/ { printf "%d ", sum = $1 } /^ *[-+][0-9]+ .*%/ { sum += $1 }
        / tuned$/ { print $1, sum }' table)"
    has said ": from $1 to $2 "
    has app.advice.html ": from $1 to $2 "
    has app.advice.html "<td>$1<td>$2<td>[-0-9]*<td>the whole target"
    has app.advice "^setting size $2\$"
    lacks table 'not put down'
    lacks said warning
}
