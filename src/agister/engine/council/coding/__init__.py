"""Where the writers of a council in coding mode work: in a sandbox, and in forks."""
