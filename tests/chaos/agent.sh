#!/bin/sh
# Misbehaves as $MOODS says for this step. Every process that it starts signs $NOTES/writes, so the
# signatures of two runs interleave only if both were at work in the worktree.
[ "$1" = --version ] && echo 2.1.0 && exit
sign='echo "$AGISTER_RUN_ID $AGISTER_STEP $$" >> "$NOTES/writes"'
eval "$sign"
echo "$AGISTER_RUN_ID" > "$AGISTER_STEP.txt"
keep_writing="while :; do $sign; sleep 0.05; done"

case " $MOODS " in
*" $AGISTER_STEP=slow "*) sleep 0.2 ;;
*" $AGISTER_STEP=fail "*) exit 1 ;;
*" $AGISTER_STEP=hang "*) sh -c "$keep_writing" ;;
*" $AGISTER_STEP=deaf "*) trap '' INT TERM HUP; sh -c "$keep_writing" ;;
*" $AGISTER_STEP=detach "*) setsid sh -c "$keep_writing" & sleep 0.1 ;;
*" $AGISTER_STEP=flood "*) yes "$sign" | head -c 20000000 >&2; head -c 20000000 /dev/zero ;;
*" $AGISTER_STEP=garbage "*) cat "$NOTES/garbage" ;;
esac

eval "$sign"
echo
echo '{"type": "result", "is_error": false, "result": "Done."}'
