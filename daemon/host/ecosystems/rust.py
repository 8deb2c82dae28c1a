"""Rust: cargo."""

import sys
import tomllib

import tomli_w

from verdictd.daemon.host.ecosystems.base import STABLE_HOME, Ecosystem, Recipe, needed_part

_CARGO = """
    source.*.registry source.*.replace-with source.*.git source.*.branch source.*.tag source.*.rev registries.*.index
    registries.*.protocol registry.default net.retry net.git-fetch-with-cli http.proxy http.cainfo http.check-revoke
    http.multiplexing http.timeout http.ssl-version
"""
_RECIPE = Recipe("cargo", ("cargo fetch",), ("cargo test --workspace --no-fail-fast --offline",), keep=("target",))

RUST = Ecosystem(
    propose=lambda files: _RECIPE if "Cargo.toml" in files.paths else None,
    manifests="Cargo.toml",
    programs="cargo",
    code="*.rs",
    inline_assertions={"rs": r"\bassert(_eq|_ne)?!"},
    runner_files="Cargo.toml Cargo.lock .cargo build.rs nextest.toml rust-toolchain* clippy.toml",
    caches=".cargo/registry .cargo/git",
    managers={"RUSTUP_HOME": ".rustup"},
    inherited="CARGO_HTTP_CAINFO",
    registry_files={".cargo/config.toml": lambda text: tomli_w.dumps(needed_part(tomllib.loads(text), _CARGO) or {})},
    settings=".cargo/*",
    settings_above=".cargo/config .cargo/config.toml",
    # cargo rebuilds a dependency whose source has moved.
    sandbox_env={} if sys.platform == "darwin" else {"CARGO_HOME": str(STABLE_HOME / ".cargo")},
)
