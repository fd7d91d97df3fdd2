# Reads `llvm-objdump -td --no-show-raw-insn`, and prints observations as observer.c does.
# The start of a function's name says what it promises.
function number(hex,    i, sum) {
    for (i = 1; i <= length(hex); i++) sum = sum * 16 + index("0123456789abcdef", substr(hex, i, 1)) - 1
    return sum
}
function with_callees(counts, name, depth,    sum, callee, i) {
    if (depth < 4) for (i = split(calls[name], callee); i; i--) sum += with_callees(counts, callee[i], depth + 1)
    return sum + counts[name]
}
/^[0-9a-f]+ .* F / { size[$NF] = number($(NF - 1 - ($(NF - 1) == ".hidden"))) }
/^[0-9a-f]+ <.*>:$/ { name = substr($2, 2, length($2) - 3); end = number($1) + size[name] }
/^ *[0-9a-f]+: / && number(substr($1, 1, length($1) - 1)) < end {
    sub(/[ \t](@|\/\/|#) .*/, "")
    sub(/0x[0-9a-f]+ </, "<")
    $1 = ""
    $0 = $0
    if (!(name in code)) unmarked[name] = $1 !~ /^(endbr64|bti|paciasp)$/
    code[name] = code[name] $0 ";"
    if ($NF ~ /^<[^+]*>$/) calls[name] = calls[name] " " substr($NF, 2, length($NF) - 2)
    branches[name] += $1 ~ /^(j[^m].*|[ct]bn?z|(b|b\.|bx|pop)(eq|ne|hs|lo|mi|pl|hi|ls|ge|lt|gt|le)(\.w)?)$/
    vectors[name] += /%[xy]mm|v[0-9]+\.[0-9]/
}
END {
    for (name in code) {
        if (name ~ /^steady_/) print "never branches-in-" name, with_callees(branches, name)
        if (name ~ /^scalar_[a-z]*$/) print "never vectors-in-" name, with_callees(vectors, name)
        if (name ~ /^pointed_[a-z]*$/) print "never no-landing-pad-in-" name, unmarked[name]
        if (name ~ /^exact_/ || keep && name ~ /^kept_/) print "same code-of-" name, code[name]
        unsigned += name !~ /^_/ && code[name] ~ /st[pr] [^;]*x30/ && code[name] !~ /paciasp/
    }
    print "never unsigned-returns", unsigned
}
