"""This machine: its files and settings, git, the sandbox, toolchains and agent CLIs."""
