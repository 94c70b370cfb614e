description: What a change is for. A process asks for it with `form` on a file value.
parts:
  - {heading: "## Goal", required: true}
  - {heading: "## Done when", required: true}
  - {heading: "## Constraints"}
template: |
  ## Goal

  <What should be true afterwards, and for whom.>

  ## Done when

  <What someone can check to know that it is.>

  ## Constraints

  <What must not change. Remove this part if there is nothing.>
