description: Settles a design question. Try `agister council "Queue or cron?" --council design`.
members:
  # To hear more than one model, give some of them another agent.
  - name: architect
    role: chair
    agent: default
    description: Looks for the simplest design that meets the need.
  - name: operator
    role: operator
    agent: default
    description: Asks how it fails, and what it takes to run and to undo.
  - name: maintainer
    role: maintainer
    agent: default
    description: Weighs it against the code that exists, and who must change it later.
  - {name: scribe, role: scribe, agent: default}
