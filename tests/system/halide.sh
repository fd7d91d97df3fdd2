# shellcheck shell=bash
# shellcheck disable=SC2034
# What the Halide scenarios share. $HALIDE_MAJOR chooses among the Halides that are built.

use_halide() {
    # shellcheck disable=SC2206
    local built=("$BUILD"/halide-oddities-${HALIDE_MAJOR:-*})
    [[ -e ${built[-1]} ]] || skip "the autoscheduler is not built (make halide-tests)"
    generator=${built[-1]} major=${built[-1]##*-}
}

tune() { # 'NAME PARAMETERS...' OPTIONS...
    # shellcheck disable=SC2086
    ccgym halide --no-compare --seeded-inputs 1 "${@:2}" -- "$generator" -g $1 -f f -o out \
        -e static_library,stmt "target=host${FEATURES:+-$FEATURES}" 2>errors || fail "$(cat errors)"
}

verdicts() { jq -r '[.candidates[].verdict] | join(" ")' out/f.tuning.json; }

is_right() { # ARGS...
    "$ROOT/tests/halide/same-output" "$BUILD/halide-check-$major" out "$generator" "$@"
}

rebuilds_from_header() { # NAME
    local include library
    read -r _ include _ library < <("$ROOT/clients/halide/locate" "$(cat "$BUILD/halide-$major.root")")
    c++ -std=c++17 -I"$ROOT" -I"$include" -DCCGYM_HALIDE_MAJOR="$major" -DSCHEDULE="\"$PWD/out/f.schedule.h\"" \
        "$ROOT/tests/halide/oddities.cpp" "$BUILD/obj/halide-$major/clients/halide/examples/main.o" \
        "$library" -Wl,-rpath,"${library%/*}" -o rebuilt
    mkdir again
    ./rebuilt -g "$1" -f f -o again -e assembly target=host
    cc -c again/f.s -o again.o
    code_of() { size -A "$1" | awk '/^\.text\.f[ _]/ { print $2 }' | sort; }
    same "$(code_of out/f.a)" "$(code_of again.o)"
    has <(size -A again.o) '^\.text\.f '
}

write_image() { # FILE
    python3 - "$1" <<'PYTHON'
import struct, sys, zlib
def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
head = struct.pack(">IIBBBBB", 5, 4, 8, 2, 0, 0, 0)
rows = zlib.compress(bytes([0, *range(15)]) * 4)
open(sys.argv[1], "wb").write(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", head) + chunk(b"IDAT", rows) + chunk(b"IEND", b""))
PYTHON
}
