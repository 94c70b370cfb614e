description: Ask Claude Code a question about this repository. It changes nothing.
call: {node: ask, uses: process:ask, agent: claude}
