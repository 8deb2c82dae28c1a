"""Setting a repository and its agent CLIs up: `verdictd init`, and the stop hook that it installs."""
