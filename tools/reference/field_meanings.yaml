# What each settings field means, by kind of document. `make docs` puts it in the reference.
agent:
  runtime: One of the [runtimes](runtimes.md), or a mapping of your own
  model: Passed to the CLI; by default the CLI's own
  model_family: A label for the model
  effort: One of the mapping's `efforts`; by default the CLI's own
  command: The executable and its leading arguments; by default the runtime's. A string is one word. The `command` runtime requires it
  skills: Skills given to every call on this agent
  inherit: The parts of [the team's own configuration](team-configuration.md) for this CLI that are let in
  fallback: The agent to use when this one is [at capacity](resume-and-control.md#capacity). That agent's own fallback is never used
  capacity_waits: The waits between tries at capacity; `[]` falls back at once
  env: Variables for the agent's program
  forge_tokens: The [tokens of `gh` and `glab`](forges.md#tokens-and-agents) that this agent gets from your environment, such as `GH_TOKEN`
  prices: USD per million tokens, for a runtime that reports no cost
  prices.input: The price of input tokens
  prices.cached: The price of cached input tokens
  prices.output: The price of output tokens
  script: 'For a [`scripted`](runtimes.md#scripted) agent: a list of turns for each step''s name or pattern'
  script.<name>[].when: The turn is for calls whose first message holds all these texts
  script.<name>[].answer: Text, or any other value, which is given as JSON
  script.<name>[].write: Paths, and the text to write to each. Denied outside the worktree, or without `repository.write`
  script.<name>[].delete: Paths to delete, under the same rule
  script.<name>[].delay: How long the turn takes
  script.<name>[].error: Fail the turn with this class
  script.<name>[].cost_usd: What the turn is charged
process:
  extends: '`process:<base>`, whose fields it [takes](settings.md#extending-a-base)'
  session: '`--continue`, verification repairs and `stale.recover` need `resumable`'
  prompt: A name in `prompts/`
  guidance: More prompts. The agent gets the values, then the prompt, then these in order
  skills: Names of [skills](skills.md)
  mcp: The [MCP servers](mcp-servers.md) that the agent may call, from `mcp/` or `.mcp.json`
  input.instruction: A line that comes before the inputs; may hold `${...}`
  input.params: '[What the caller gives](workflows.md#params-and-values), by name'
  input.params.<name>.default: A param without one is required
  input.params.<name>.description: What the param is for
  input.values.<name>.source: '[Where the value comes from](workflows.md#params-and-values)'
  input.values.<name>.name: 'For `param`: the param to take; by default the one with the value''s own name'
  input.values.<name>.allow_empty: 'For `param` and `file`: `false` refuses an [empty text](limits.md#empty-texts), and a param that is `null`'
  input.values.<name>.path: 'For `file`: its path, from the launch directory'
  input.values.<name>.form: 'For `file`: one or more [brief forms](settings.md#brief), of which the text must have one'
  input.values.<name>.rev: 'For `git.revision`: the revision to resolve'
  input.values.<name>.base: 'For `git.diff` and `git.changed_files`: the commit to compare with'
  input.values.<name>.head: 'For the same: a commit. Without it, the worktree''s content is used, so uncommitted changes and new files count'
  input.values.<name>.exclude: 'For the same: patterns as in `.gitignore`, without `!`'
  input.values.<name>.omit_generated: 'For `git.diff`: only name [lock and generated files](worktree.md#lock-and-generated-files)'
  input.values.<name>.merge_base: 'For the same: start from where `base` and `head` parted'
  input.values.<name>.files: 'For [`context`](route.md#as-a-value): the task''s paths, from the repository''s root. An entry may give a list'
  input.values.<name>.prompt: 'For `context`: what the task is'
  input.values.<name>.profile: 'For `context`: one of `route.profiles` in `guards.yaml`'
  workspace.access: '`read-write` requires `repository.write`'
  workspace.scope: Recorded, and told to the agent
  workspace.revision: The name of the value that HEAD [must be at](worktree.md#pinning-and-cleanliness)
  workspace.clean: Refuse the run unless the worktree's content is HEAD's; `false` by default
  tools.require: Permissions that the agent must be able to grant, or `check` fails. They are always allowed
  tools.allow: The other permissions that the call may have, as far as the runtime can keep to them. A grant beyond these gets a warning
  tools.ask: Permissions, tools or `destructive`, for which each call [needs a yes](tool-approvals.md)
  tools.hooks.before: Shell commands that [allow, deny or edit](tool-approvals.md#hooks) each tool call
  tools.hooks.after: Shell commands that decide what is recorded of each tool call's result
  tools.hooks.timeout: For one run of a hook
  isolation.deny: Permissions that are never granted
  timeout: For the call; `30m` by default. Waits for capacity do not count
  retry.max_attempts: Tries in all. Another is made after a provider fault that left the content unchanged
  max_cost_usd: No turn starts once the call has spent this
  stale.no_event: End a turn that reports nothing for this long while no tool runs
  stale.tool_command: End a turn when one tool call runs this long
  stale.repeated_tool_calls: End a turn that gives the same tool the same input this many times in a row
  stale.no_output: End a verification command that prints nothing for this long
  stale.recover.max_resumes: How often a [stale](calls.md#staleness) turn is resumed in place of ending the call
  stale.recover.instruction: What the resumed agent is told
  output.format: By default `json` with a schema, else `text`
  output.schema: The JSON Schema that the answer must fit. A name in `schemas/`, or the schema itself
  output.require_valid: With `false`, an answer that stays invalid is accepted, with a warning
  output.max_repairs: How often an invalid answer goes back to the agent, with what is wrong. It is counted anew for each answer
  verify: '`verify:<name>`, or the fields of a [`verify`](#verify) document'
  guards: The [guards](guards-in-runs.md) that a writer's change must pass; `true` is all of them
  max_guard_repairs: How many times in a call their errors go back to the agent
  env: Variables for the agent's program; may hold `${...}`
  sandbox: Runs the agent and its verification in a [sandbox](sandbox.md)
  sandbox.read: Further paths that it may read, starting at `/`, `~/` or the worktree's root
  sandbox.write: Further paths that it may write. A missing one is made as a folder
  sandbox.domains: Hosts that it may reach, as `host`, `host:port`, `*.host` or `*`
  sandbox.env: Secret-named variables that it inherits; `*` matches any text
  sandbox.memory: The most memory for all its processes, such as `4G`
  sandbox.pids: The most processes and threads
workflow:
  input: What the caller gives, and the values that are made from it once, when the run starts
  call: The workflow's only node. A workflow has `call`, or `fan_out` and `join`, or `steps`
  call.node: 'Its name in the record: a letter, then letters, digits, `-` or `_`. By default, its position from 1'
  call.uses: '`process:<name>`'
  call.agent: The agent. `run --agent [<node>=]<agent>` rebinds it for one run
  call.model: A [model](steps.md#model-and-effort) in place of the agent's
  call.effort: An effort in place of the agent's
  call.with: Params for the process, which may hold `${...}`
  fan_out: Nodes that [run together](workflows.md#fan-out-and-join)
  join: The node that receives their outcomes
  join.node: As `call.node`
  join.uses: '`process:<name>`, or `council:<name>`'
  join.agent: Required, except for a council
  join.model: As `call.model`
  join.effort: As `call.effort`
  join.with: As `call.with`
  join.require: Whether one node of the fan-out must complete, or all of them
  steps: '[Steps](steps.md) that run in order. Each has exactly one of `uses`, `ask`, `run`, `parallel`, `for_each`, `best_of`, `branch`, `repeat` and `approve`'
  steps[].node: The step's [name](steps.md#names)
  steps[].description: What the step is for
  steps[].if: The step is [skipped](steps.md#conditions) when this is false
  steps[].reuse: With `false`, neither the step nor any inside it is ever [reused](reuse.md)
  steps[].on_failure: What happens [when the step fails](steps.md#failure)
  steps[].uses: '`process:<name>`, `workflow:<name>`, `council:<name>` or `verify:<name>`'
  steps[].ask: A prompt, for a call whose process is written in place
  steps[].run: A shell [command](steps.md#command)
  steps[].parallel: Steps that [run together](steps.md#parallel-and-for-each)
  steps[].parallel.steps: Its steps
  steps[].parallel.max: How many run at a time; by default all
  steps[].parallel.require: Whether all of them must complete, or one
  steps[].parallel.isolate: Each step runs in [a fork of its own](steps.md#isolate), so writers can run together
  steps[].for_each: Steps that run for each item of a list
  steps[].for_each.in: The list
  steps[].for_each.steps: The steps for one item
  steps[].for_each.max: How many items run at a time
  steps[].for_each.require: Whether all items must complete, or one
  steps[].for_each.isolate: Each item runs in [a fork of its own](steps.md#isolate), so writers can run together
  steps[].best_of: Tries at one task, of which [the best is kept](steps.md#best-of)
  steps[].best_of.steps: Each is one try, in a fork of its own
  steps[].best_of.count: How many tries there are of each step
  steps[].best_of.max: How many tries run at a time; by default all
  steps[].best_of.verify: '`verify:<name>`, or the fields of a [`verify`](#verify) document. A try that fails it is out'
  steps[].best_of.judge: The agent that chooses among the passing patches. Without one, the smallest wins
  steps[].best_of.task: What the judge is told that the tries were asked; may hold `${...}`. By default, the inputs of their first calls
  steps[].branch: Arms, of which the first whose `if` is true runs
  steps[].branch[].if: The last arm may have none
  steps[].branch[].steps: The arm's steps
  steps[].repeat: A [loop](steps.md#repeat)
  steps[].repeat.max: The most passes
  steps[].repeat.until: Ends the loop when it is true after a pass
  steps[].repeat.steps: The steps of one pass
  steps[].repeat.on_exhausted: What happens if `until` never holds
  steps[].approve: The question of an [approval](steps.md#child-and-approval)
  steps[].agent: 'For a call or an ask: its agent'
  steps[].model: 'For a call or an ask: a [model](steps.md#model-and-effort) in place of its agent''s'
  steps[].effort: 'For a call or an ask: an effort in place of its agent''s'
  steps[].values: 'For an ask: [its own values](steps.md#ask), taken when it starts'
  steps[].with: 'For `uses`: the params, which may hold `${...}`'
  steps[].session: 'For a call or an ask: the node whose [session](steps.md#sessions) it goes on in'
  steps[].access: 'For an ask or a command: `read-write` makes it a writer'
  steps[].output: For an ask
  steps[].verify: For an ask
  steps[].guards: For an ask
  steps[].tools: For an ask
  steps[].mcp: For an ask
  steps[].sandbox: For an ask or a command
  steps[].timeout: For an ask, a command or an approval. A command's is `30m` by default, and ends it with its descendants
  steps[].env: 'For a command: variables, which may hold `${...}`'
  steps[].stdin: 'For a command: its input, which may hold `${...}`'
  steps[].format: 'For a command: `json` parses stdout into the output''s `json`. Exit 0 without JSON then fails the step (class `invalid_output`)'
  steps[].check: 'For a command: a non-zero exit fails the step (class `command`). With `false` it only shows in `exit_code`'
  output: Text or JSON that holds `${...}`; by default, the output of the last step that was not skipped
  if_empty: What to give [in place of running any step](workflows.md#nothing-to-do)
  if_empty.value: The value of the workflow that must be empty for that
  if_empty.output: The workflow's output then; it may hold `${...}`
  timeout: A limit on the whole run, beside each process's own
  max_cost_usd: The same, for money
council:
  members: 1 to 32 seats
  members[].name: A letter, then letters, digits, `-` or `_`. It ends the name of each of the member's calls
  members[].role: Any text. [Three roles](councils.md#the-document) have duties
  members[].agent: Any agent, on any runtime. Its fallback applies
  members[].description: What the member is told to bring
  members[].tools: The seat's [tools](council-tools.md), by name or by a pattern such as `memory_*`, in place of its role's
  mode: '[What the members may do](councils.md#modes)'
  sandbox: 'By default, the writers of `coding` mode get [a sandbox where one works](council-helpers.md#the-sandbox). `false` turns that off. `true` or [settings](sandbox.md) require one for every call and check'
  report: Whether it writes a [report](council-reports.md); by default only in `research` mode
  depth: '[How long the report is](council-reports.md#depth)'
  guardrails.max_review_rounds: Versions of a report that are reviewed before the vote; 3 by default
  guardrails.pass_score: The [score](council-reports.md#the-score) at which a report needs no revision; 85 by default
  guardrails.max_cost_usd: What the council's calls may cost together, as far as their runtimes report it; 5 by default
  guardrails.timeout: The council's time; `1h` by default
  guardrails.max_calls: How many calls it may make; 80 by default
  guardrails.max_rounds: Rounds of debate; 2 by default. After the last, what is unsettled is delivered as contested
  guardrails.max_revisions: Revisions of the text; 2 by default. After the last, it is delivered unsigned
  guardrails.approval_required: The [tools](council-tools.md#approvals) whose every use waits for a person; `[remote_agent]` by default. A run can add to them, but remove none
  guardrails.network.allow_domains: The only [hosts](council-sources.md#the-network) that the web tools reach, with their subdomains; by default, every public host
  guardrails.network.allow_private: Hosts that may be at a loopback, private or link-local address; none by default
  guardrails.network.max_bytes: The largest answer, once decompressed; 10 MiB by default, and at most 100 MiB
  guardrails.max_parallel_agents: Calls at one time, with those of helpers and sub-councils; 8 by default
  guardrails.max_agents: '[Helpers](council-helpers.md) in all; 8 by default'
  guardrails.max_live: Helpers at work at one time; 6 by default
  guardrails.max_depth: Levels of helpers, and levels of sub-councils; 2 by default, and at most 5
  guardrails.max_subcouncils: Sub-councils in all; 2 by default
  guardrails.debate.enabled: '`true` by default, and `false` in chat. Without a debate there is one synthesis, a majority vote and one revision'
  guardrails.graph.inherit_board: Whether it starts with the 40 newest notes of its last run; `true` by default
  guardrails.knowledge_bases: The only [bases](knowledge.md#in-a-council) that it may search; all by default
  knowledge: The [bases](knowledge.md#in-a-council) that are linked, and so searched first
verify:
  sandbox: Runs it in a [sandbox](sandbox.md), which adds to that of its call
  command: Run by `/bin/sh`. It is never interpolated; values go in by `env`
  env: Added to the process's; may hold `${param.x}` and `${value.x}`
  timeout: A command that takes longer ends the run
  no_output: A command that is silent this long fails the attempt; by default the process's `stale.no_output`
  max_attempts: Runs of the command; each failure but the last goes back to the agent. Above 1, the process must be `resumable`
  instruction: Sent to the agent with a failure
  protect: Patterns of paths; a change to one fails the attempt
  quick: With `impact`, [the tests that the change can reach](guards-in-runs.md#the-quick-check) run first while a repair is left
  baseline: Run it first on the untouched content, and refuse the run if it already fails
brief:
  parts: The parts that the text is checked for
  parts[].heading: The heading line exactly, letter case included. The part runs to the next heading of its level or above; a heading in fenced code does not count
  parts[].required: The part must be there once, and not be empty
  parts[].reference: Its first back-quoted path must exist, relative to the directory that you call from
  parts[].reads: The part must be this text and nothing else
  template: What `agister brief <form>` prints; by default it is made from the parts
runtime:
  adapter: The code that drives the CLI
  contract: A label, which is recorded
  efforts: The values that an agent's `effort` may have; by default any
  primitives.select: Whether a call takes any number of primitives, or one
  primitives.items: The CLI's tools or modes, by name
  primitives.items.<name>.grants: The permissions that it always gives
  primitives.items.<name>.if_allowed: Those that it gives only when the process allows them
  primitives.items.<name>.verified: Prefixes of the CLI versions that it was checked against
test:
  workflow: The workflow to run
  params: As `--param`
  text: As `--text`
  files: 'Paths and their text: the scratch repository''s one commit'
  uncommitted: 'Paths and their text: changes on top of that commit'
  script: For each call, a list of turns
  commands: For each command step, what it does in place of running
  commands.<name>.exit_code: Its exit code
  commands.<name>.stdout: What it prints
  commands.<name>.stderr: What it prints on stderr
  commands.<name>.error: Makes it time out
  commands.<name>.write: Paths, and the text that it writes to each
  commands.<name>.delete: Paths that it deletes
  verifications: For each call or [other check](workflow-tests.md#forks-and-tries), the result of each attempt; the last one repeats
  approvals: For each approval, its answer
  settings: Documents that only this test has, by their path in a layer, such as `workflows/council.yaml`
  councils: For each council's step, [the moves of a real run](workflow-tests.md#councils), as `--from` writes them
  councils.<name>.moves: Each as in a `COUNCIL_MOVED` event
  councils.<name>.numbers: The numbers that they gave to sources, claims and the like
  councils.<name>.texts: The texts of their sources
  expect.status: The status that the run must end with
  expect.error: The class that its error must have
  expect.steps: The status that each named step must have
  expect.tries: How each named try of a [`best_of`](workflow-tests.md#forks-and-tries) must do
  expect.output: The output must equal this, except that a map at any depth need only have the fields named. Null expects nothing
  expect.files: The exact text that each path must hold at the end; null means that there is no such file
experiment:
  tasks: What every variant is given. See [Experiments](experiments.md)
  tasks[].name: Its name in reports
  tasks[].grader.command: A shell command that exits 0 if the task is done. It runs [on a copy](experiment-grading.md)
  tasks[].grader.files: "Put in place only for grading: a path in the checkout, and a file or folder from the layer's folder"
  tasks[].grader.restore: More patterns of files that are [put back](experiment-grading.md#what-is-put-back) before grading
  tasks[].grader.keep: Patterns of files that are not put back after all
  tasks[].grader.tests: Tests that the grader must [report as passed](experiment-grading.md#the-report-of-tests)
  tasks[].grader.timeout: For the grader, and for each check; by default 10 minutes
  tasks[].base: The commit, branch or tag to start from
  tasks[].files: In place of `base`, paths or patterns of files on disk, from the worktree's root
  tasks[].text: As `run --text`
  tasks[].params: As `run --param`
  tasks[].setup: In place of the experiment's `setup`; `""` for none
  tasks[].outputs: Files that an attempt must leave. The bundle keeps them
  tasks[].checks: More shell commands that must pass, by name
  tasks[].solution: A commit that must pass the grader. No attempt sees it
  variants: The ways of doing the tasks, by name
  variants.<name>.workflow: The workflow to run
  variants.<name>.command: In place of `workflow`, [a shell command](experiments.md#the-file)
  variants.<name>.settings: A folder of settings to lay over yours, from the layer's folder or else the worktree's root
  variants.<name>.agents: As `run --agent`, by node, or for all as `"*"`
  variants.<name>.models: As `run --model`, likewise
  variants.<name>.params: For every task, in place of the task's own of that name
  repeats: How often each variant tries each task
  setup: A shell command that prepares each checkout; by default that of `goals.yaml`
  setup_sandbox: Runs `setup` in a [sandbox](sandbox.md); by default as in `goals.yaml`
  sandbox: By default, attempts have a [sandbox](sandbox.md) where one works. `true` or a map requires it, and `false` turns it off
  timeout: For each attempt
  max_cost_usd: For each attempt
mcp:
  grants: The permissions that its tools give an agent. Alone, it declares them for the server of this name in `.mcp.json` or a CLI's configuration
  command: The program of a stdio server. A relative path starts at `cwd`
  args: Its arguments
  env: Its variables
  cwd: The folder that it starts in, from the worktree's root
  url: The address of an HTTP server
  headers: Sent with each request
service:
  max_timeout: The ceiling of every `timeout`; the built-in layer gives `24h`
  max_attempts: 'The ceiling of `retry.max_attempts`; built in: `5`'
  max_verify_attempts: 'The ceiling of a verification''s `max_attempts`; built in: `10`'
  permissions: 'The names that settings may use; built in: `repository.read`, `.search`, `.diff`, `.history.read`, `.write`, `.history.write`, `process.execute`, `network`, `host.read`, `host.write`'
  writing: 'A call that is granted one of these is a writer; built in: `repository.write`, `repository.history.write`'
  sandbox: The [sandbox](sandbox.md) of every step. No nearer layer or step can turn it off
  capacity: The most [live turns](capacity.md#live-turns) in all the runs of a home, by the name of a runtime or an agent. A nearer layer can only lower it
  max_cost_per_day_usd: The most that all the runs of a home [spend in a UTC day](capacity.md#money-per-day). A nearer layer can only lower it
  research: The [providers](council-sources.md#providers) of a council's web tools. Only the home may set them
  research.search: The provider of `web_search`; none by default
  research.search.provider: Which service it is
  research.search.url: Its address. SearXNG needs one
  research.remote_agents: The [A2A agents](a2a.md#remote_agent) that members can ask by name
  research.remote_agents.<name>.url: Its address, which may be private
  research.remote_agents.<name>.token_env: The variable that holds its bearer token
  research.news_url: The feed of `news_search`; by default that of Google News
  research.market_url: The chart API of `market_data`; by default that of Yahoo Finance
  state_reaching: 'Permissions that are never granted; built in: `[]`'
goals:
  setup: A shell command that runs in each new checkout, a goal's or a [fork](forks.md). `init --repo` proposes one
  setup_timeout: Its time limit; by default that of a command step
  setup_sandbox: Runs `setup` in a [sandbox](sandbox.md#what-else-is-confined), or adds to the one that it has
  copy: Ignored files to bring into each new checkout, beside those of `.worktreeinclude`
  verify: The verify document that must pass before Quality
  agent_subpath: The directory of the worktree in which agents start; by default the root
  remote: The git remote that goals are [fetched from](issues.md#the-base) and published to
  branch: "[The name of a goal's branch](issues.md#the-branch), from `${goal.id}`, `${goal.issue}` and `${goal.slug}`"
  forge: What the remote's host is, if its name does not say
  trusted: Accounts whose [comments reach agents](issues.md#what-agents-are-given) without write access
  max_sync_rounds: How many rounds a pull request's failed checks and comments may open
  bindings: 'By status: [what runs there](goal-settings.md#roles)'
  bindings.<name>.enter: What runs, in order, when a goal enters the status
  bindings.<name>.enter[].skill: A name in `skills/`
  bindings.<name>.enter[].agent: The agent that follows it
  bindings.<name>.enter[].params: '[Values for the skill](goal-settings.md#params-and-context), by name'
  bindings.<name>.enter[].context: Files of your checkout, or `skill:<name>`, that the agent also gets
  bindings.<name>.enter[].may_ask: What the skill [may ask for](goal-settings.md#follow-ups-and-new-rounds)
  bindings.<name>.exit: What runs, in order, before it leaves
  roles.plan.access: With `read-write`, [Plan or Governance may edit](goal-settings.md#roles-that-edit)
  roles.plan.timeout: For each call in the role; by default [the role's own](goal-settings.md#roles)
  roles.plan.max_cost_usd: For each call in the role
  roles.plan.tools.require: As in a process; it replaces the role's own list
  roles.plan.tools.allow: The same
  roles.plan.stale: For each call in the role
  roles.plan.retry: For each call in the role
  roles.plan.guards: For a role that edits, the [guards](guards-in-runs.md#in-goals) that the goal's change must pass
  roles.implement: For Implement
  roles.quality: For Quality
  roles.governance: For Governance
  roles.gate: For every binding that plays none of those four roles
exec:
  default.provider: The [provider](exec.md#settings) of a command that is given none
  permission.level: The level of [the guard](exec.md#the-guard); by default `standard`. A repository or project can only lower it
  providers: By name
  providers.<name>.type: What kind of provider it is, such as `ollama`
  providers.<name>.model: The model of a command that is given none
  providers.<name>.capability: 'Facts to record with each command, such as `context_window: 32768`'
blocks:
  blocks: What this repository [does not allow](settings.md#blocks)
  blocks[].ref: A `process:`, `workflow:`, `agent:` or `runtime:`, and its name
  blocks[].reason: Shown when a run is refused for it
layer:
  prompts: '[More folders of prompts](settings.md#layer), from the directory that holds `.agister/`'
guards:
  ignore: Issues that [no guard reports](guards.md#ignoring-an-issue)
  ignore[].rule: A rule's id; by default every rule
  ignore[].paths: Patterns as in `.gitignore`; by default every file

  instructions.required_terms: Words that each main file of the root must hold, itself or through a file that it refers to
  instructions.max_lines: The most lines of any instruction file
  instructions.max_bytes: The most bytes of any instruction file, as UTF-8 with LF
  instructions.files: Files that must exist. They are checked whatever their names
  instructions.files[].path: From the repository's root
  instructions.files[].required_terms: Further words that this file must hold
  instructions.files[].max_lines: In place of the general limit
  instructions.files[].max_bytes: In place of the general limit
  instructions.files[].same_as: A file that this one must copy, link to or refer to
  instructions.exclude: Patterns of files that are not this repository's instructions
  instructions.absent: Patterns of paths, targets and scripts that may be named without existing
  instructions.strict: Makes every warning an error

  commits.branches: Patterns of agents' branches, in place of [the usual ones](guard-commits.md#branches-and-names)
  commits.agent_words: More words, or runs of words, that mark a name as an agent's
  commits.humans: Whole names that are a person's, whatever words they hold
  commits.as_agent: Goals and the gate [commit under the agent's name](guard-commits.md#goals-and-the-gate), and `agister/*` is an agent's branch
  commits.agent_name: The name for those commits, in place of one made from the runtime and the agent

  skills.canonical: The folder in which skills are edited. By default it is [found](guard-skills.md#which-folder-is-canonical)
  skills.mirrors: The folders that must equal it. By default, the CLIs' folders that exist; `[]` for none
  skills.unmirrored: Patterns, from the top of each of those folders, of what is neither compared nor copied

  manifest.name: The project's name; by default that in its package file, or the README's title
  manifest.description: What the project is, in a sentence; by default that in its package file
  manifest.url: The `https://` address under which the repository's files are served
  manifest.commands: Commands to list beside those that are found, by name
  manifest.commands.<name>.command: What to type at the repository's root. It is never run
  manifest.commands.<name>.description: What it does
  manifest.commands.<name>.docs: The files that describe it
  manifest.docs: Patterns of documents to list beside the README and the instructions
  manifest.exclude: The ids of entries to leave out, such as `workflow:release` or `command:make-*`
  manifest.omit: The files not to write or check

  route.max_tokens: The most [tokens](route.md#the-budget) that a pack may have
  route.automatic: Also pick [what needs no rule](route.md#with-no-settings)
  route.always.runbooks: For every task. Files, folders or patterns, from the repository's root
  route.always.skills: Names of the repository's skills
  route.always.checks: Commands, or `verify:<name>`
  route.rules: '[Rules](route.md#rules) by name, the most important first'
  route.rules.<name>.runbooks: As in `always`
  route.rules.<name>.skills: As in `always`
  route.rules.<name>.checks: As in `always`
  route.rules.<name>.paths: Patterns as in `.gitignore`, without `!`, for the task's files
  route.rules.<name>.terms: Whole words or phrases of the prompt, in any case. A final `*` stands for the rest of a word
  route.rules.<name>.reason: Shown beside what the rule picks
  route.profiles: What `--profile` can choose, by name
  route.profiles.<name>.max_tokens: In place of `route.max_tokens`
  route.profiles.<name>.automatic: In place of `route.automatic`
  route.profiles.<name>.always: In place of `route.always`
  route.profiles.<name>.rules: The only rules to use, the most important first
  route.profiles.<name>.max_rules: How many of the rules that match are used

  impact.base: The branch that [a change](impact.md#the-change) is measured from, in place of the default branch
  impact.command: 'What runs the tests, in place of the repository''s check. `"$@"` in it is the picked tests'
  impact.tests: Patterns of the test files, in place of the usual names
  impact.not_tests: Patterns of files that are never picked as tests
  impact.picks_all: Patterns of more files whose change picks all tests
  impact.untested: Patterns of files whose change picks only the tests that are known to use them
  impact.zones: The [risk zones](impact.md#zones), by name
  impact.zones.<name>.paths: Patterns of the zone's files
  impact.zones.<name>.risk: The risk of a change to one of them
  impact.zones.<name>.gates: The commands or reviews that such a change requires. They are listed, never run
  impact.zones.<name>.tests: Patterns of the tests that such a change picks
  impact.zones.<name>.replace: Pick only `tests` for these files, and not what the import graph finds
