# The story of `agister demo council`: what each member answers, by step.
topic: How should the orders API page its results?
description: >-
  Clients read all orders page by page, while new orders keep arriving.
  The admin screen has a "go to page" box.
members:
  ada: API designer
  ben: database engineer
  cy: support lead
script:
  "*/plan/*":
    steps:
      - {id: queries, title: Compare the queries for offsets and cursors, assignee: ben, depends_on: []}
      - {id: clients, title: List what today's clients rely on, assignee: cy, depends_on: []}
      - {id: shape, title: Sketch the request and the response, assignee: ada, depends_on: [queries, clients]}
  "*/execute/queries/*":
    result: An offset reads and drops every earlier row. A cursor seeks in the index.
    notes: ["With offsets, an order that arrives between two requests makes a row appear twice."]
    sources: [db/orders.sql]
  "*/execute/clients/*":
    result: The export job reads every page. The admin screen jumps to a page by its number.
    notes: ["The export job and the admin screen both send ?page= today."]
    sources: [docs/clients.md]
  "*/execute/shape/*":
    result: GET /orders?after=<cursor>&limit=50 answers with the orders and the next cursor.
    notes: ["An opaque cursor lets the sort key change without breaking a client."]
    sources: []
  "*/steer/*": {steps: []}
  "*/claim/ada":
    claims:
      - text: A cursor on created_at never skips or repeats an order.
        evidence: Each page starts after the last time that the client saw.
        sources: [db/orders.sql]
  "*/claim/ben":
    claims:
      - text: A page should hold at most 200 orders.
        evidence: Each order brings its lines with it, so an unbounded page is an unbounded join.
        sources: [db/orders.sql]
  "*/claim/cy": {claims: []}
  "*/challenge/1/ben":
    challenges:
      - claim: C1
        text: Two orders can share a created_at. If a page ends between them, the second is skipped.
  "*/challenge/*": {challenges: []}
  "*/answer/*":
    answers:
      - challenge: X1
        answer: revise
        reply: True. The id breaks the tie.
        text: A cursor on (created_at, id) never skips or repeats an existing order.
  "*/stance/*/ben":
    stances: &endorsed [{claim: C1, stance: endorse}, {claim: C2, stance: endorse}]
    close: [X1]
  "*/stance/*": {stances: *endorsed, close: []}
  "*/compile/1/*":
    text: |
      Page with an opaque cursor on `(created_at, id)`, at most 200 orders at a time.

      Remove `?page=` in the same release.
    sources: []
  "*/sign/1/cy":
    vote: block
    reason: Removing ?page= at once breaks the export job and the admin screen, and nobody agreed to it.
  "*/compile/*":
    text: |
      Page with an opaque cursor on `(created_at, id)`, at most 200 orders at a time.

      - The id breaks ties, so no existing order is skipped or repeated.
      - Keep `?page=` until the export job and the admin screen have moved to cursors.
    sources: [docs/clients.md]
  "*/sign/*": {vote: sign, reason: ""}
