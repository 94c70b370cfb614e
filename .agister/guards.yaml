ignore:
  # A goal's shipped skills are plain prompts, and an edit would void stored calls.
  - {rule: skill-front-matter, paths: [src/agister/examples/skills/]}
  # The project has no public address.
  - {rule: manifest-no-url}

instructions:
  required_terms: [make lint, make test]
  max_lines: 40

skills:
  canonical: .claude/skills
  mirrors: [.agents/skills]

manifest:
  exclude: [skill:goal_*]

route:
  rules:
    source:
      paths: [src/]
      runbooks: [docs/internals/packages.md]
      checks: [make lint]
    commands:
      paths: [src/agister/cli/]
      terms: [command, flag]
      skills: [add-command]
    settings:
      paths: [src/agister/settings/formats/]
      skills: [add-setting]
      checks: [make docs]
    reuse:
      paths: [src/agister/engine/replay/, src/agister/engine/workspace/]
      terms: [reuse, resume]
      runbooks: [docs/internals/logical-content.md]
    tests:
      paths: [tests/]
      runbooks: [docs/internals/development.md]

# Nearly every test starts the command line, which imports everything, so the import graph picks
# them all. A package that few others use names its tests here instead.
impact:
  command: .venv/bin/pytest -q -m "not slow and not forge" "$@"
  zones:
    source:
      paths: [src/]
      risk: low
      gates: [make lint]
      tests: [tests/advice/, tests/cli/, tests/compatibility/, tests/docs/, tests/source/]
    files:
      paths: [src/agister/worktree/, src/agister/engine/workspace/, src/agister/supervisor/]
      risk: high
      gates: [make test-slow, make chaos]
    runtimes:
      paths: [src/agister/runtimes/, src/agister/defaults/runtimes/]
      risk: high
      gates: [make test-agents]
    web:
      paths: [src/agister/web/, src/agister/notifications/]
      replace: true
      tests: [tests/web/, tests/browser/, tests/notifications/, tests/deliverables/]
      gates: [make test-browser]
    mcp:
      paths: [src/agister/mcp/]
      replace: true
      tests: [tests/mcp/, tests/api/, tests/experiments/, tests/delivery/, tests/engine/]
    experiments:
      paths: [src/agister/experiments/]
      replace: true
      tests: [tests/experiments/, tests/web/, tests/browser/, tests/mcp/]
    delivery:
      paths: [src/agister/delivery/]
      risk: high
      replace: true
      gates: [make test-forge]
      tests:
        - tests/delivery/
        - tests/archive/
        - tests/browser/
        - tests/engine/
        - tests/experiments/
        - tests/guards/
        - tests/mcp/
        - tests/notifications/
        - tests/operations/
        - tests/record/
        - tests/reports/
        - tests/web/
    guards:
      paths: [src/agister/guards/]
      replace: true
      tests: [tests/guards/, tests/engine/guarding/, tests/delivery/, tests/experiments/]
    workflow-tests:
      paths: [src/agister/workflow_tests/]
      replace: true
      tests: [tests/workflow_tests/, tests/engine/, tests/operations/, tests/settings/]
    docs:
      paths: [docs/]
      risk: low
      replace: true
      tests: [tests/docs/]
