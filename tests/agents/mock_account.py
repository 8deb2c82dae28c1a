"""A made-up subscription, whose refresh tokens work once. The CLIs reach it through the mock model as their proxy."""

import base64
import json
import ssl
import subprocess
import threading
import time

HOSTS = ("platform.claude.com", "api.anthropic.com", "auth.openai.com", "chatgpt.com")
HOUR_S = 3600


class MockAccount:
    def __init__(self, folder):
        self.certificate, key, own = (folder / name for name in ("authority.pem", "key.pem", "own.pem"))
        new = ["openssl", "req", "-x509", "-days", "2", "-nodes", "-newkey", "rsa:2048", "-keyout"]
        names = "subjectAltName=" + ",".join(f"DNS:{host}" for host in HOSTS)
        signed = ["-CA", self.certificate, "-CAkey", key, "-addext", names, "-addext", "basicConstraints=CA:FALSE"]
        for more in (
            [key, "-out", self.certificate, "-subj", "/CN=made-up authority"],
            [f"{own}.key", "-out", own, "-subj", "/CN=made-up vendor", *signed],
        ):
            subprocess.run([*new, *more], check=True, capture_output=True)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(own, f"{own}.key")
        self.access = self.refresh = None
        self.issued = 0
        self.refused = []
        """The refresh tokens that were shown after they had been spent."""
        self.on_refresh = lambda: None
        """Called once a token is spent, and before the CLI hears of its successor."""
        self._turn = threading.Lock()

    def issue(self, life_s=8 * HOUR_S):
        """A new pair of tokens, which ends the pair before it."""
        self.issued += 1
        self.expires_at = int(time.time() + life_s)
        claims = {
            "exp": self.expires_at,
            "jti": self.issued,
            "https://api.openai.com/auth": {"chatgpt_account_id": "a"},
        }
        self.access = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.bWFkZS11cA"
        self.refresh = f"made-up-refresh-token-{self.issued}"

    def admits(self, authorization):
        return authorization == f"Bearer {self.access}" and time.time() < self.expires_at

    def exchange(self, request_text):
        """The status and the body of the answer to a refresh."""
        with self._turn:
            if self.refresh not in request_text:
                self.refused.append(request_text)
                return 400, {"error": "invalid_grant"}
            self.issue()
        self.on_refresh()
        tokens = {"access_token": self.access, "id_token": self.access, "refresh_token": self.refresh}
        return 200, tokens | {"expires_in": 8 * HOUR_S, "scope": "user:inference"}

    def login_file(self, cli):
        """The place in HOME and the content of the file in which that CLI keeps the current tokens."""
        access, refresh, expires_ms = self.access, self.refresh, self.expires_at * 1000
        claude = {"accessToken": access, "refreshToken": refresh, "expiresAt": expires_ms, "scopes": ["user:inference"]}
        codex = {"id_token": access, "access_token": access, "refresh_token": refresh, "account_id": "a"}
        opencode = {"type": "oauth", "access": access, "refresh": refresh, "expires": expires_ms}
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        return {
            "claude": (".claude/.credentials.json", {"claudeAiOauth": claude}),
            "codex": (".codex/auth.json", {"auth_mode": "chatgpt", "tokens": codex, "last_refresh": now}),
            "opencode": (".local/share/opencode/auth.json", {"openai": opencode}),
        }[cli]
