"""JavaScript: npm, pnpm, yarn and bun."""

import json
import re

import yaml

from verdictd.daemon.host.ecosystems.base import JUNIT, Committed, Ecosystem, Recipe, is_needed, needed_part

_NPM = """
    registry @*:registry ca ca[[]] cafile strict-ssl proxy https-proxy noproxy no-proxy always-auth fetch-*
    legacy-peer-deps ignore-scripts before min-release-age minimum-release-age replace-registry-host disturl
    *[_-]mirror *[_-]site nodedir omit-lockfile-registry-resolved
"""
_YARN = """
    *npmRegistryServer *npmAlwaysAuth *httpProxy *httpsProxy *caFilePath *httpsCaFilePath enableStrictSsl enableScripts
    unsafeHttpWhitelist httpTimeout httpRetry npmMinimalAgeGate
"""
_RUNNERS = "tape|tap|ava|mocha|chai|should|expect|jest|@jest|vitest|@vitest|uvu|jasmine|qunit"
_IMPORTS_A_RUNNER = rf"""\b(require|import|from)\s*\(?\s*["'`]({_RUNNERS})(/[^"'`]*)?["'`]"""


def _propose(files: Committed) -> Recipe | None:
    package = files.document("package.json", json.loads)
    scripts = package.get("scripts") or {}
    script = scripts.get("test", "")
    if not script or "no test specified" in script:
        return None
    if "pnpm-lock.yaml" in files.paths:
        tool, setup, check, with_options = "pnpm", "pnpm install --frozen-lockfile", "pnpm test", "pnpm test"
    else:
        tool, check, with_options = "npm", "npm test", "npm test --"
        setup = "npm ci" if "package-lock.json" in files.paths else "npm install --no-package-lock"
    last = script.split("&&")[-1].split()  # Added options go to the script's last command.
    if last[:1] == ["vitest"]:
        check = f"{with_options} --reporter=default --reporter=junit --outputFile.junit={JUNIT}"
    elif last[:1] == ["jest"] and "jest-junit" in package.get("devDependencies", {}):
        check = f"JEST_JUNIT_OUTPUT_FILE={JUNIT} {with_options} --reporters=default --reporters=jest-junit"
    elif last[:2] == ["node", "--test"] and "--test-reporter" not in script:
        reporters = "--test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit"
        reporters += f" --test-reporter-destination={JUNIT}"
        if last == ["node", "--test"]:
            check = f"{with_options} {reporters}"
        elif last == script.split() and "pretest" not in scripts:  # node takes no options after a file's name.
            check = " ".join([*last[:2], reporters, *last[2:]])
    return Recipe(tool, (setup,), (check,))


def _npm(text: str) -> str:
    """Filter an .npmrc, or yarn 1's file, which has a space in place of the equals sign."""
    settings = (re.fullmatch(r"""\s*"?([^\s"=#;]+)"?\s*[=\s]\s*(.*?)\s*""", line) for line in text.splitlines())
    return "".join(f"{each[0]}\n" for each in settings if each and is_needed(each[1], each[2], _NPM))


NODE = Ecosystem(
    propose=_propose,
    manifests="package.json",
    programs="node npm pnpm",
    code="*.[jt]s *.[jt]sx *.[cm][jt]s *.[cm][jt]sx",
    runner_signs=(r"""NODE_TEST_CONTEXT|JEST_WORKER_ID|env\.VITEST|["']node:test["']""", _IMPORTS_A_RUNNER),
    tests="__tests__ __fixtures__ __mocks__ __snapshots__ test-*.*js test-*.ts *-test.*js *.test-d.* *.snap",
    runner_files="""package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml pnpm-workspace.yaml .pnpmfile.*
        yarn.lock .yarn .yarnrc* .npmrc bun.lock* bunfig.toml deno.json* node_modules jest.config.* jest.setup.*
        setupTests.* vitest.* vite.config.* .mocharc* ava.config.* .taprc karma.conf.* playwright.config.* .babelrc*
        babel.config.* tsconfig*.json .eslintrc* .eslintignore eslint.config.* biome.json* .nycrc* .c8rc* turbo.json
        nx.json""",
    defined_in=dict.fromkeys(("npm", "pnpm", "yarn", "bun"), "package.json .npmrc"),
    launchers="npx",
    interpreters="node tsx deno bun",
    run_no_tests="eslint prettier tsc",
    counts=(r"\b(?P<ran>\d{1,9}) (?:passing|failing)\b", r"^[#ℹ] (?:pass|fail) +(?P<ran>\d{1,9})$"),
    installed="node_modules",
    byproducts="node_modules/",
    caches=".npm/_cacache .local/share/pnpm .yarn/berry .bun/install/cache Library/pnpm",
    managers={"NVM_DIR": ".nvm", "VOLTA_HOME": ".volta"},
    inherited="NODE_EXTRA_CA_CERTS",
    registry_variables="NPM_CONFIG_(REGISTRY|CAFILE) COREPACK_NPM_REGISTRY YARN_NPM_REGISTRY_SERVER",
    registry_files={
        **dict.fromkeys((".npmrc", ".yarnrc", ".config/pnpm/rc"), _npm),
        ".yarnrc.yml": lambda text: yaml.safe_dump(needed_part(yaml.safe_load(text), _YARN) or {}),
    },
)
