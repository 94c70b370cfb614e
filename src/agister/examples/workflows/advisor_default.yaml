description: Have the default agent decide a point that an implementer left open.
call: {node: advisor, uses: process:advisor, agent: default}
