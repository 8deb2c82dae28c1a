"""Reviewers: who they are, what they are told, and the one tool that an agent CLI gets."""
