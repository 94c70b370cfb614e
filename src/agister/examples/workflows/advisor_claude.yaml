description: Have Claude Code decide a point that an implementer left open.
call: {node: advisor, uses: process:advisor, agent: claude}
