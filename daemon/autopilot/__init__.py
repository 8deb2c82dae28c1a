"""Autopilot on this machine: workspaces, executors, and the branch on which accepted work lands."""
