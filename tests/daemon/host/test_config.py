import pytest

from tests.support.daemon import TestDaemon
from verdictd.daemon.host.config import load_config
from verdictd.daemon.host.home import SetupError

GOOD = """# Mine
sandbox = "auto"

[agents.mine]
command = [
    "my-reviewer",
]

[review]
concurrency = 3
"""


@pytest.mark.parametrize(
    ("added", "line", "cause"),
    [
        ("timeout = 5\nretry_delay_s = 1", 11, "Unknown key `timeout`"),
        ('timeout_s = "20m"', 11, "got `str` (in `review.timeout_s`)"),
        ('setup_env = [\n"A",\n1,\n]', 11, "review.setup_env[1]"),
        ("timeout_s = 20m", 11, "Expected newline"),
        ("concurrency = 4", 11, "Cannot overwrite"),
        ("[reveiw]\nconcurrency = 1", 11, "Unknown key `reveiw`"),
        ('\n[agents.other]\nenv = ["KEY"]', 12, "exactly one of `command` and `kind`, and this one has neither"),
        ('[agents.other]\nkind = "claude"\ncommand = ["x"]', 13, "has both"),
        ('[agents.other]\ncommand = "x --y"', 12, "Expected `array`"),
        ('[agents.other]\ncommand = ["x"]\nmodel = "m"', 13, "`model` goes with `kind`"),
        ('[agents.checks]\ncommand = ["x"]', 12, "`checks` is built in"),
        ('[notify]\nkinds = ["task.done"]', 12, "Choose from task.claimed, task.review.owed"),
        ('[agents.other]\nkind = "Claude"', 12, "Choose from claude, codex"),
        ("timeout_s =\u00a05", 11, "NO-BREAK SPACE"),
        ('[http]\nlisten = "localhost:99999"', 12, "HOST:PORT"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(tmp_path, added, line, cause):
    path = tmp_path / "config.toml"
    path.write_text(f"{GOOD}{added}\n")
    with pytest.raises(SetupError) as caught:
        load_config(path)
    for part in (str(path), f"line {line}", cause):
        assert part in str(caught.value)


def test_a_file_from_windows_reads_the_same_or_is_told_why_not(tmp_path):
    path = tmp_path / "config.toml"
    path.write_text(GOOD)
    clean = load_config(path)
    path.write_text(GOOD, encoding="utf-8-sig", newline="\r\n")
    assert load_config(path) == clean
    assert clean.review.concurrency == 3
    path.write_text(GOOD, encoding="utf-16")
    with pytest.raises(SetupError, match="Save the file as UTF-8"):
        load_config(path)


def test_a_mistyped_config_key_is_named():
    with pytest.raises(SetupError, match=r"config\.toml.*concurency"), TestDaemon(review="concurency = 1"):
        pass
