# shellcheck shell=bash
# Completion for ccgym and ccgymd. Options come from --help, so that they cannot fall behind.

_ccgym() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} index choices
    local command=("${COMP_WORDS[0]}")
    local commands=()
    mapfile -t commands < <("${command[@]}" --help 2>/dev/null | sed -n 's/^  \([a-z]\+\)  .*/\1/p')
    if ((COMP_CWORD > 1)) && [[ " ${commands[*]} " == *" ${COMP_WORDS[1]} "* ]]; then
        command+=("${COMP_WORDS[1]}")
    fi

    # What follows -- or a compiler is another program's command line.
    for ((index = 1; index < COMP_CWORD; index++)); do
        if [[ ${COMP_WORDS[index]} == -- ]]; then
            ((index + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$word")
            return
        fi
    done
    if [[ ${command[*]} == *ccgym && $COMP_CWORD -gt 1 && $before != --strict ]]; then
        return
    fi

    case $before:$word in
    --policy:*) choices="default random replay: sequence: script: small model onnx: anneal example" ;;
    --env:*) choices=$("${command[@]}" --help 2>/dev/null | sed -n '/^Kinds/{n;p}') ;;
    --for:*) choices="make cmake arduino" ;;
    --log-level:*) choices="error warning info debug" ;;
    *:-*) choices=$("${command[@]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]*') ;;
    *ccgym:* | --strict:* | doctor:*)
        choices=$(compgen -c -- "$word" | grep -E '^(clang(\+\+)?|(.*-)?g(cc|\+\+)|rustc|opt|llc)(-[0-9]+)?$')
        ((COMP_CWORD > 1)) || choices+=" ${commands[*]}"
        ;;
    *) return ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word" | sort -u)
}

complete -o default -F _ccgym ccgym ccgymd
