#!/bin/sh
# Wraps a tool that prints JSON, here loadproof itself: loadproof check -- ./wrap.sh weight_bytes {}
key=$1
shift
report=$("${LOADPROOF:-loadproof}" estimate --json "$@") || exit # Its exit code 3 is a refusal already.
printf '%s\n' "$report" | sed "s/.*\"$key\": \([0-9]*\).*/\1/"
