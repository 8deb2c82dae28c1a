"""Which untracked files are left out of the work as secrets: by their name, or by what they hold."""

import re
from functools import cache
from pathlib import Path, PurePosixPath

lazy from detect_secrets.plugins import aws, github_token, npm, private_key, sendgrid, slack, square_oauth, stripe

from verdictd.daemon.host.ecosystems import FILE_RULES
from verdictd.daemon.host.secrets.sources import small_text
from verdictd.daemon.host.secrets.values import looks_random, passwords_in_urls, settings_in
from verdictd.protocol.globs import name_pattern

_NAMES = """
    .env .env[._-]* *.env .envrc .dev.vars .dev.vars.* .netrc .npmrc .pypirc .pgpass .git-credentials .htpasswd
    *.pem *.key *.p12 *.pfx *.ppk *.keystore *.jks *.kdbx *.tfvars *.tfvars.json *.tfstate *.tfstate.*
    id_rsa* id_dsa* id_ecdsa* id_ed25519* kubeconfig *.kubeconfig kubeconfig.y*ml
    credentials credentials.json token.json client_secret*.json secrets.json secrets.toml secrets.y*ml
    service-account*.json
"""
_SECRET_NAME = name_pattern(_NAMES.split())
_PUBLIC_SUFFIXES = (".example", ".sample", ".template", ".pub")
# In any other file, a value without quotes may well be an expression.
_NO_CODE = (
    *("", ".txt", ".md", ".log", ".bak", ".local", ".sh", ".json", ".xml", ".yaml", ".yml", ".toml"),
    *(".ini", ".cfg", ".conf", ".config", ".properties", ".http"),
)
# Stricter than the names in a file that is known to be private, since leaving out a part of the work fails it.
_KEY_NAME = re.compile(
    r"(secret|password|passwd|token|(api|access|private|secret|auth|client|signing|master)[_.-]?key)([_-]?(data|base))?$",
    re.IGNORECASE,
)
_KEY_WORDS = ("secret", "passw", "token", "key")
_KEY_VALUE = re.compile(r"[\w+/.~=:-]{16,}", re.ASCII)
_PLACEHOLDER = re.compile(r"example|sample|dummy|fake|placeholder|xxxx|0000|1234", re.IGNORECASE)


def looks_secret(top: Path, path: str) -> bool:
    name = PurePosixPath(path).name.lower()
    if not name.endswith(_PUBLIC_SUFFIXES) and _SECRET_NAME.match(name):
        return True
    # Tests are full of made-up keys.
    is_test, is_code = path in FILE_RULES.tests, PurePosixPath(name).suffix not in _NO_CODE
    if (is_test and is_code) or not (text := small_text(top / path)):
        return False
    found = [match[0] for rule in _vendor_rules() for match in rule.finditer(text)]
    if not is_test:
        lines = "\n".join(line for line in text.splitlines() if any(map(line.lower().__contains__, _KEY_WORDS)))
        settings = settings_in(lines, is_code=is_code)
        found += [value for key, value in settings if _KEY_NAME.search(key) and _KEY_VALUE.fullmatch(value)]
        found += passwords_in_urls(text)
    return any(looks_random(value) and not (len(value) < 100 and _PLACEHOLDER.search(value)) for value in found)


@cache
def _vendor_rules() -> list[re.Pattern[str]]:
    """Load those of detect-secrets' rules that match only a key. That takes 0.1 s, so it is done when needed."""
    detectors = (
        *(aws.AWSKeyDetector, github_token.GitHubTokenDetector, npm.NpmDetector, private_key.PrivateKeyDetector),
        *(sendgrid.SendGridDetector, slack.SlackDetector, square_oauth.SquareOAuthDetector, stripe.StripeDetector),
    )
    return [rule for detector in detectors for rule in detector().denylist]
