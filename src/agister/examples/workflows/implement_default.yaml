description: Have the default agent implement a brief and repair it until the tests pass.
call: {node: implement, uses: process:implement, agent: default}
