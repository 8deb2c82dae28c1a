"""The demo's repository: a small library, and the edits that its scripted executors make."""

from pathlib import Path

from verdictd.daemon.host.git.command import NO_USER_CONFIG, Git

_FILES = {
    ".gitignore": "__pycache__/\n",
    "slug.py": "def slug(title):\n    return title.replace(' ', '-')\n",
    "price.py": "def cents(amount):\n    return int(amount * 100)\n",
    "leap.py": "def is_leap(year):\n    return year % 4 == 0\n",
    "test_slug.py": "from slug import slug\n\nassert slug('Hello  World') == 'hello-world', slug('Hello  World')\n",
    "test_price.py": "from price import cents\n\nassert cents(19.99) == 1999, f'19.99 gave {cents(19.99)} cents'\n",
    "test_leap.py": (
        "from leap import is_leap\n\n"
        "assert not is_leap(1900), '1900 was not a leap year'\n"
        "assert is_leap(2000), '2000 was a leap year'\n"
    ),
}

SLUG_FIXED = "def slug(title):\n    return '-'.join(title.lower().split())\n"
PRICE_STILL_WRONG = "def cents(amount):\n    return int(float(amount) * 100.0)\n"
PRICE_FIXED = "def cents(amount):\n    return round(amount * 100)\n"
LEAP_WRONG = "def is_leap(year):\n    return year % 4 == 0 and year % 100 != 0\n"
LEAP_WRONG_AGAIN = "def is_leap(year):\n    return year % 4 == 0 or year % 400 == 0\n"


class Sample:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir()
        self._git = Git(folder, NO_USER_CONFIG, ("-c", "user.name=demo", "-c", "user.email=demo@localhost"))
        self._git.text("init", "--quiet")
        for name, text in _FILES.items():
            self.write(name, text)
        self.commit("Start the library")

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text)

    def commit(self, message: str) -> None:
        self._git.text("add", "--all")
        self._git.text("commit", "--quiet", "-m", message)
