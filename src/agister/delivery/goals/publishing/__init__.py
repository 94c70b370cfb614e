"""Push a goal's judged commit, and open or update its pull request."""
