description: Have Codex decide a point that an implementer left open.
call: {node: advisor, uses: process:advisor, agent: codex}
