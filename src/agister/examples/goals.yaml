# How `agister goals` works. A repository's .agister/goals.yaml may add to it, for example:
#   setup: npm ci     (runs in each new checkout: a goal's, a try's or any other fork)
#   copy: [.env]      (ignored files to bring along)
bindings:
  plan: {enter: [{skill: goal_plan, agent: default}]}
  implement: {enter: [{skill: goal_implement, agent: default}]}
  quality: {enter: [{skill: goal_quality, agent: default}]}
  governance: {enter: [{skill: goal_governance, agent: default}]}
