max_timeout: 24h
max_attempts: 5
max_verify_attempts: 10
permissions:
  - repository.read
  - repository.search
  - repository.diff
  - repository.history.read
  - repository.write
  - repository.history.write
  - process.execute
  - network
  - host.read
  - host.write
writing: [repository.write, repository.history.write]
state_reaching: []
