# usage: awk -f compare.awk PLAIN TUNED
# Prints the first few observations of PLAIN that TUNED does not live up to, on one line.
{ key = $1 " " $2; value = substr($0, length(key) + 2) }
NR == FNR { keys[++count] = key; plain[key] = value; next }
{ tuned[key] = value }
END {
    for (i = 1; i <= count; i++) {
        key = keys[i]; was = plain[key]; now = key in tuned ? tuned[key] : "missing"
        if (now == "missing") bad = 1
        else if (key ~ /^never/) bad = was + 0 == 0 && now + 0 != 0
        else if (key ~ /^stack/) bad = now + 0 > was + 32 && now * 100 > was * 105
        else bad = was "" != now ""
        if (bad && ++faults <= 3) text = text "; " substr(key, index(key, " ") + 1) \
            (key ~ /^stack/ ? " stack" : "") (length(was) > 20 ? " changed" : " was " was ", is " now)
    }
    if (faults) print substr(text, 3) (faults > 3 ? "; and " faults - 3 " more" : "")
}
