# shellcheck shell=bash
# What the benchmarks share.

# Reads one number on a line, and prints "median (least to most)".
spread() { # [DECIMALS [UNIT]]
    sort -g | awk -v digits="${1:-2}" -v unit="${2-x}" '{ value[NR] = $1 } END {
        format = "%." digits "f"
        printf format unit " (" format " to " format ")", value[int((NR + 1) / 2)], value[1], value[NR] }'
}

# Prints the bytes of code in a linked file, and then those with read-only data and unwind tables.
sizes_of() { # FILE
    size -A "$1" | awk '$1 == ".text" { code = $2 }
        $1 ~ /^\.(text|rodata|eh_frame|gcc_except|ARM\.ex)/ { all += $2 } END { print code, all }'
}

# The cells for a plain and a changed file.
size_cells() { # PLAIN CHANGED
    echo "$(sizes_of "$1") $(sizes_of "$2")" |
        awk '{ printf "%d | %d | %+.1f%% | %+.1f%%", $1, $3, 100 * ($3 / $1 - 1), 100 * ($4 / $2 - 1) }'
}
