description: Have Opus implement a brief in the goal or step form, and repair it until the tests pass.
call: {node: implement, uses: process:implement_brief, agent: opus}
