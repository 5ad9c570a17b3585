# Completes loadproof from its own help, so that it is never out of date.
# shellcheck shell=bash

_loadproof() {
    local typed=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} engine help words=''
    if ((COMP_CWORD == 1)); then
        help=$("$1" --help 2>/dev/null)
        words="--help --version $(sed -nE '/^(Subcommands|SUBCOMMANDS):/,/^$/s/^  ([a-z]+) .*/\1/p' <<<"$help")"
    else
        help=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null)
        for engine in $(sed -nE 's/^ +--engine ([^ ]+).*/\1/p' <<<"$help" | tr '|' ' '); do
            help+=$'\n'$("$1" "${COMP_WORDS[1]}" --engine "$engine" --help 2>/dev/null)
        done
        if [[ $typed == -* ]]; then
            words=$(grep -oE '^ +(-h, ?)?--[a-z-]+' <<<"$help" | grep -oE -- '--[a-z-]+')
        elif [[ $previous =~ ^--[a-z-]+$ ]]; then # Its choices, if it has any; a word in capitals is a placeholder.
            words=$(sed -nE "s/^ +$previous ([^ ]+[|][^ ]+).*/\1/p" <<<"$help" | tr '|' '\n' | grep -v '^[A-Z]')
        fi
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed" | awk '!seen[$0]++')
}

complete -o default -F _loadproof loadproof
