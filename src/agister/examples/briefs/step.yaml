description: One step towards a goal, with no question left open.
parts:
  - {heading: "## Goal", required: true, reference: file}
  - {heading: "## Covers", required: true}
  - {heading: "## Acts on"}
  - {heading: "## Open", required: true, reads: None.}
template: |
  ## Goal

  `<the path of the goal's file>`

  ## Covers

  <The part of the goal that this step makes true.>

  ## Acts on

  <The findings or the decision that this step answers. Remove this part if there are none.>

  ## Open

  None.
