"""A review on this machine: pinning with git, the sandbox, the checks and the reviewers."""
