command: make test
timeout: 15m
max_attempts: 3
quick: impact
