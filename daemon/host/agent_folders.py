"""Where each agent CLI keeps its login, settings and sessions."""

import os
from functools import partial
from pathlib import Path


def _folder(variable: str, default: str, inner: str = "") -> Path:
    return Path(os.environ.get(variable) or Path.home() / default, inner)


claude_home = partial(_folder, "CLAUDE_CONFIG_DIR", ".claude")
codex_home = partial(_folder, "CODEX_HOME", ".codex")
gemini_home = partial(_folder, "GEMINI_CLI_HOME", "", ".gemini")
opencode_data = partial(_folder, "XDG_DATA_HOME", ".local/share", "opencode")
opencode_config = partial(_folder, "XDG_CONFIG_HOME", ".config", "opencode")
opencode_state = partial(_folder, "XDG_STATE_HOME", ".local/state", "opencode")
