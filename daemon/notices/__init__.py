"""Word to the person, outside verdictd: a command of theirs, or the desktop."""
