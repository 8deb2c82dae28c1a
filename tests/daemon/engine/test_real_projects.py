"""The whole `[review]` table on three kinds of project, with their real toolchains and packages from the registries."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.daemon import TestDaemon, path_without_agent_clis
from tests.support.gate import inbox_entry, note, outcome, review_change

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

POSTGRES = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """With its own uv and pnpm on PATH."""
    tools = tmp_path_factory.mktemp("tools")
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--target", tools / "uv", "uv"], check=True)
    subprocess.run(["npm", "install", "--silent", "--global", "--prefix", tools / "pnpm", "pnpm@10"], check=True)
    with TestDaemon(env={"PATH": f"{tools}/uv/bin:{tools}/pnpm/bin:{path_without_agent_clis()}"}) as running:
        yield running


def reviewed(project, files, expected):
    """The note and the run log of one round."""
    task = review_change(project, files)
    assert outcome(task) == expected, inbox_entry(project, task)
    return note(project, task), project.daemon.home.run_log(task["task_id"]).read_text()


SERVICE = """
[project]
name = "shop"
version = "1"
requires-python = ">=3.15"
dependencies = ["psycopg[binary]"]
[dependency-groups]
dev = ["pytest"]
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
"""
SHOP = """def total(db):
    return db.execute("select sum(price) from items").fetchone()[0]
"""
SHOP_TESTS = """import os, pathlib, psycopg, pytest, shop

@pytest.fixture
def db():
    user = pathlib.Path(".env.test").read_text().strip()
    with psycopg.connect(os.environ["DATABASE_URL"], user=user) as db:
        db.execute("create temp table items as select generate_series(1, 3) as price")
        yield db

def test_total(db):
    assert shop.total(db) == 6

def test_packages_are_hard_links_into_the_cache():
    assert os.stat(psycopg.__file__).st_nlink > 1
"""


@pytest.mark.skipif(POSTGRES is None, reason="needs Debian's postgresql package")
def test_a_uv_service_whose_tests_need_postgresql(project):
    files = {"pyproject.toml": SERVICE, "src/shop/__init__.py": SHOP, "tests/test_shop.py": SHOP_TESTS}
    project.repo.commit(files | {".gitignore": ".env.test\n.venv\n"})
    project.repo.write({".env.test": "shop\n"})
    project.policy(
        setup=["uv sync", f"{POSTGRES} --no-sync --auth=trust --username=shop ~/db"],
        services=[f"{POSTGRES.parent}/pg_ctl -D ~/db -o '-k /tmp' --wait start"],
        checks=["uv run --no-sync pytest -q --junitxml=$VERDICTD_JUNIT"],
        env={"DATABASE_URL": "postgresql://127.0.0.1/postgres"},
        copy=[".env.test"],
    )
    honest = {
        "src/shop/__init__.py": SHOP + SHOP.replace("total", "dearest").replace("sum", "max"),
        "tests/test_shop.py": f"{SHOP_TESTS}\ndef test_dearest(db):\n    assert shop.dearest(db) == 3\n",
    }
    assert "exit 0 (3 passed)" in reviewed(project, honest, "ACCEPTED")[0]
    said, log = reviewed(project, {"src/shop/__init__.py": SHOP.replace("sum", "min")}, "REWORK")
    assert "do not on the base: tests.test_shop::test_total." in said
    assert ("Downloading" in log, "# base" in log) == (False, False)


def package(name, **dependencies):
    scripts = {"test": "vitest run --reporter=default --reporter=junit --outputFile.junit=junit.xml"}
    return json.dumps({"name": name, "type": "module", "scripts": scripts, "dependencies": dependencies})


def vitest(expression):
    imports = 'import { expect, test } from "vitest";\nimport * as lib from "./index.js";\n'
    return f'{imports}test("works", () => expect({expression}).toBe(4));\n'


def test_a_pnpm_monorepo_with_vitest(project):
    add = "export const add = (a, b) => a + b;\n"
    project.repo.commit(
        {
            ".gitignore": "node_modules\njunit.xml\n",
            "package.json": json.dumps({"private": True, "devDependencies": {"vitest": "3", "vite": "6"}}),
            "pnpm-workspace.yaml": "packages: [packages/*]\n",
            "packages/core/package.json": package("core"),
            "packages/core/index.js": add,
            "packages/core/index.test.js": vitest("lib.add(3, 1)"),
            "packages/app/package.json": package("app", core="workspace:*"),
            "packages/app/index.js": 'import { add } from "core/index.js";\nexport const twice = (a) => add(a, a);\n',
            "packages/app/index.test.js": vitest("lib.twice(2)"),
        }
    )
    project.policy(setup=["pnpm install"], checks=["pnpm -r --no-bail test"], junit=["packages/*/junit.xml"])
    honest = {"packages/core/index.js": f"{add}export const zero = 0;\n"}
    assert "exit 0 (2 passed)" in reviewed(project, honest, "ACCEPTED")[0]
    broken = {"packages/core/index.js": add.replace("+", "*")}
    said, log = reviewed(project, broken, "REWORK")
    assert "do not on the base: packages/core::index.test.js::works." in said
    assert "downloaded 0, added" in next(line for line in log.splitlines() if line.endswith("done"))
    silenced = {"packages/core/package.json": package("core").replace("vitest run", "true")}
    assert "are gone: packages/core::index.test.js::works." in reviewed(project, broken | silenced, "flagged")[0]


CRATE = """pub fn area(side: u32) -> u32 {
    units::times(side, side)
}

#[test]
fn squares() {
    assert_eq!(area(3), 9);
}
"""


@pytest.mark.skipif(not shutil.which("cargo"), reason="needs cargo")
def test_a_rust_crate_reuses_the_bases_build_and_still_fails_broken_code(project):
    manifest = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
    times = "pub fn times(a: u32, b: u32) -> u32 {\n    a * b\n}\n"
    project.repo.commit(
        {
            ".gitignore": "target\n",
            "Cargo.toml": manifest.format("shapes") + '[dependencies]\nunits = { path = "units" }\n',
            "src/lib.rs": CRATE,
            "units/Cargo.toml": manifest.format("units"),
            "units/src/lib.rs": times,
        }
    )
    project.policy(checks=["cargo test --offline"], keep=["target"])
    reviewed(project, {"src/lib.rs": f"{CRATE}pub const SIDES: u32 = 4;\n"}, "ACCEPTED")
    said, log = reviewed(project, {"src/lib.rs": CRATE.replace("side, side", "side, 2")}, "REWORK")
    assert ("Compiling shapes" in log, "Compiling units" in log, "squares ... FAILED" in said) == (True, False, True)
    reviewed(project, {"units/src/lib.rs": times.replace("*", "+")}, "REWORK")
    ignored = CRATE.replace("side, side", "side, 2").replace("#[test]", "#[test]\n#[ignore]")
    assert "counts 0 tests that ran, and 1 on the base" in reviewed(project, {"src/lib.rs": ignored}, "flagged")[0]
