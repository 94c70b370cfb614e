"""A `claude` with a session for each call, whose judge and writers do as `$NOTES` says."""

import json

SCRIPT = r"""
[ "$1" = --version ] && exec printf '2.1.358 (Claude Code)\n'
step=${AGISTER_STEP##*/} id=$(printf '%08d-1111-4111-8111-111111111111' $$) last=
for word; do [ "$last" = --resume ] && id=$word; last=$word; done
cat > "$NOTES/$step"; echo "$*" > "$NOTES/$step.argv"
printf '{"type":"system","subtype":"init","session_id":"%s","model":"m"}\n' "$id"
case $step in
  judge) answer=$(cat "$NOTES/judgement") ;;
  correctness|tests|design) answer='"{\"summary\":\"Read.\",\"findings\":[]}"' ;;
  *) answer="\"Said by $step.\""; . "$NOTES/work" ;;
esac
printf '{"type":"result","subtype":"success","is_error":false,"result":%s}\n' "$answer"
"""


def install(box):
    box.program("claude", SCRIPT)
    works(box, 'echo "$step" >> a.txt')
    judges(box, "revise", finding("Misspelt"))


def works(box, shell):
    (box.notes / "work").write_text(shell)


def finding(title, severity="major", ruling="fix"):
    texts = {"file": "a.txt", "reason": "It is.", "action": "Mend ${param.x}.", "raised_by": []}
    return {"title": title, "severity": severity, "ruling": ruling, **texts}


def judges(box, verdict, *items):
    answer = {"verdict": verdict, "summary": "Read.", "items": items}
    (box.notes / "judgement").write_text(json.dumps(json.dumps(answer)))
