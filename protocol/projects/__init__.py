"""The state that belongs to no task: projects, policies, tokens and ADRs in force."""
