description: An author drafts an answer, then a critic and the author take turns, at most three each.
input:
  params:
    topic: {description: the question or decision to argue out}
  values:
    topic: {source: param, allow_empty: false}
steps:
  - node: draft
    agent: default
    tools: &reading
      require: [repository.read]
      allow: [repository.search, repository.diff, repository.history.read, process.execute, host.read]
    ask: |
      Write the best answer that you can to the topic below. Take a position, give your reasons, and
      name the strongest alternative and why you decide against it. Where this repository bears on
      it, read the code and cite it. A critic will attack what you write.

      ${param.topic}
  - node: rounds
    repeat:
      max: 3
      until: steps.critic.output.verdict == "accept"
      on_exhausted: continue
      steps:
        # The critic has the last turn, so the answer given is always the one that it judged.
        - node: author
          if: loop.number > 1
          agent: default
          session: draft
          tools: *reading
          ask: |
            The critic's objections are below. Weigh each: change your answer where it is right, and
            hold your ground, with the reason, where it is not. Then give the whole answer again,
            written for a reader who has seen none of this exchange.

            ${loop.previous.critic.objections}
        - node: critic
          agent: default
          session: critic
          tools: *reading
          output: {schema: critique}
          ask: |
            You are the critic of an answer to this topic:

            ${param.topic}

            Find what is false, unsupported or missing in it, and check its claims about this
            repository against the code. Raise only objections that would change what a reader does.
            Drop those that the author has answered. Accept it once none is left, and not to be
            agreeable. The answer now reads:

            ${steps.author.output or steps.draft.output}
output:
  answer: ${steps.rounds.output.last.author or steps.draft.output}
  accepted: ${steps.rounds.output.stopped == "until"}
  objections: ${steps.rounds.output.last.critic.objections}
