- id: agister-guard
  name: agister guard
  description: Refuse a commit that brings a new error to the instructions, skills, manifest or routes.
  entry: agister guard --staged --new
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
- id: agister-guard-identity
  name: agister guard commits --config
  description: Refuse a commit on an agent's branch that is not named as an agent's.
  entry: agister guard commits --config
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
- id: agister-guard-push
  name: agister guard commits --pre-push
  description: Refuse a push of an agent's branch with commits that are not named as an agent's.
  entry: agister guard commits --pre-push
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-push]
  minimum_pre_commit_version: 3.2.0
