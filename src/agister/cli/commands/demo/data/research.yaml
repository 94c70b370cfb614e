# The story of `agister demo research`: a made-up team's site, and each member's turns, by step.
# SITE stands for the site's address. Each turn waits for the one before, so the numbers are fixed.
topic: Should the nightly export move from cron to a queue?
description: The export has grown, and now sometimes ends after the warehouse has begun to read it.
council:
  mode: research
  depth: brief
  members:
    - {name: ada, role: chair, agent: scripted}
    - {name: ben, role: researcher, agent: scripted}
    - {name: cy, role: critic, agent: scripted}
pages:
  /trial.md: |
    # A trial of the queue

    We ran the export on a copy of production. With four workers it took 38 minutes, and with
    eight it took 33. The database was the limit beyond four workers. A job that failed was tried
    again by itself, and no other job was repeated.
  /times.csv: |
    setup,minutes
    cron,142
    2 workers,71
    4 workers,38
    8 workers,33
script:
  "*/sub1/plan/*":
    - steps: [{id: list, title: List what a queue adds to running it, assignee: sub1-researcher, depends_on: []}]
  "*/sub1/execute/*":
    - {result: "A broker to watch, and jobs that may run twice.", notes: [], sources: []}
  "*/sub1/synthesise/*":
    - {text: "Someone must watch the broker, and each job must be safe to repeat.", sources: []}
  "*/plan/*":
    - steps:
        - {id: measure, title: Find what was measured, assignee: ben, depends_on: []}
        - {id: upkeep, title: Find what a queue costs to keep, assignee: ada, depends_on: [measure]}
  "*/execute/measure/ben":
    - result: Reading the trial.
      notes: []
      sources: []
      moves:
        - {tool: web_fetch, arguments: {url: SITE/trial.md}}
        - tool: spawn_agents
          arguments: {agents: [{name: timer, role: scout, instructions: Save the export's times as a dataset.}]}
    - &measured
      result: Four workers end the export in 38 minutes, where cron takes 142.
      notes: [More than four workers gain little.]
      sources: []
    - *measured
  "*/ben/timer":
    - result: Reading the table.
      notes: []
      sources: []
      moves:
        - {tool: web_fetch, arguments: {url: SITE/times.csv}}
        - tool: save_dataset
          arguments:
            title: Minutes for one export
            columns: [Set-up, Minutes]
            rows: [[cron, 142], [2 workers, 71], [4 workers, 38], [8 workers, 33]]
            sources: [2]
    - {result: The times are in D1., notes: [], sources: []}
  "*/execute/upkeep/ada":
    - result: Asking a sub-council.
      notes: []
      sources: []
      moves: [{tool: subcouncil, arguments: {task: "What does a queue add to running the export?", size: 2}}]
    - {result: A queue needs an owner and jobs that are safe to repeat., notes: [], sources: []}
  "*/steer/*": [{steps: []}]
  "*/claim/ben":
    - claims:
        - text: Four workers are enough.
          evidence: The trial gained little with more.
          sources: []
          citations: [{source: 1, quotation: The database was the limit beyond four workers}]
  "*/claim/cy":
    - &planted
      claims:
        - text: The queue loses no job.
          evidence: The trial says so.
          sources: []
          citations: [{source: 1, quotation: No job was lost when the broker restarted}]
    - *planted
  "*/claim/*": [{claims: []}]
  "*/challenge/1/ben":
    - challenges: [{claim: C2, text: The trial does not say that. It never restarted the broker.}]
  "*/challenge/*": [{challenges: []}]
  "*/answer/*":
    - answers: [{challenge: X1, answer: concede, reply: I misremembered it., text: ""}]
  "*/stance/*": [{stances: [{claim: C1, stance: endorse}], close: []}]
  "*/outline/*":
    - sections:
        - {title: What the trial measured, brief: Give the times., assignee: ben}
        - {title: What it costs to keep, brief: Give the upkeep and the risks., assignee: cy}
      data_wanted: []
  "*/section/1/*":
    - text: |
        Under cron the export is one long program, and it takes 142 minutes [2]. The trial split it
        into jobs, and gave those to a queue on a copy of production. Two workers took 71 minutes, four
        took 38, and eight took 33 [2].

        {{bar:D1}}

        The gain is nearly in proportion up to four workers, and then it almost stops. The trial gives
        the reason: “The database was the limit beyond four workers” [1]. More workers would only add
        load to a database that other programs need at night too. If the export must become faster
        still, the next step is to look at its queries, and not at the queue.

        Failures also became cheaper. Under cron, an error near the end means that the whole export
        starts again, and that is when it runs into the warehouse's reading. In the trial, “A job that
        failed was tried again by itself” [1], while the finished jobs stayed finished. So a bad night
        costs the time of one job, and no longer that of a second export.

        These figures come from a copy of production, which had no other traffic. The real database is
        busier, so the real times may be longer. The first nights should be timed as the trial was.
  "*/section/2/*":
    - text: |
        A queue is one more service. Its broker has to be watched, upgraded and given an owner, while
        cron is already on every machine and needs none of that. A broker that is down stops the export
        as surely as a broken script does, and it does so quietly unless an alert is set on the age of
        the oldest waiting job. That alert should exist before the first real night.

        Jobs have to change as well. A queue may deliver a job twice, for instance when a worker dies
        after its work and before its report. So each job must be safe to repeat: it should write to a
        file of its own, and rename that file when it is whole. The warehouse should read only after a
        last job has checked that every part is there.

        One risk is still open. The trial tried failing jobs [1], but it does not say what happens when
        the broker itself restarts in the middle of an export. A claim that no job is lost then was
        withdrawn in the debate, since its quotation was not in the source. Until someone has tried it,
        the old cron entry should stay in place, switched off, so that going back takes a minute.
  "*/summary/*":
    - text: |
        Move the export to a queue with four workers. In a trial that cut it from 142 minutes to 38 [2],
        and a failure no longer repeats finished work. First make each job safe to repeat, give the broker
        an owner and an alert, and try a restart of the broker. Keep cron as the way back for 30 days.
  "*/review/*": [{score: 90, comments: []}]
  "*/vote/*": [{vote: sign, reason: ""}]
  "*/sign/*": [{vote: sign, reason: ""}]
