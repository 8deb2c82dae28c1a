"""The toolchains that take only a few lines each, and what all projects share."""

import re
import sys

from verdictd.daemon.host.ecosystems.base import Committed, Ecosystem, Recipe


def _make(files: Committed) -> Recipe | None:
    makefile = files.text("GNUmakefile") or files.text("makefile") or files.text("Makefile")
    for target in ("test", "check"):
        if re.search(rf"^{target}\s*:(?!=)", makefile, re.MULTILINE):
            return Recipe("make", (), (f"make {target}",), is_wrapper=True)
    return None


GO = Ecosystem(
    propose=lambda files: Recipe("go", ("go mod download",), ("go test ./...",)) if "go.mod" in files.paths else None,
    manifests="go.mod",
    programs="go",
    code="*.go",
    runner_files="go.mod go.sum go.work",
    run_no_tests="gofmt",
    caches="go/pkg/mod",
    registry_variables="GO(PROXY|SUMDB|PRIVATE)",
)
JVM = Ecosystem(
    tests="*Test.java *Tests.java",
    runner_files="pom.xml .mvn mvnw *.gradle *.gradle.kts gradlew",
    caches=".m2/repository .gradle/caches .gradle/wrapper",
    registry_variables="JAVA_HOME",
    settings=".gradle/* .m2/*",
    # macOS's sandbox does not take Java's IPv6 form of 127.0.0.1 for the loopback.
    sandbox_env={"JAVA_TOOL_OPTIONS": "-Djava.net.preferIPv4Stack=true"} if sys.platform == "darwin" else {},
)
RUBY = Ecosystem(
    code="*.rb", runner_files="Gemfile* Rakefile .rspec", interpreters="ruby", managers={"RBENV_ROOT": ".rbenv"}
)
MAKE = Ecosystem(
    propose=_make,
    programs="make",
    runner_files="[Mm]akefile GNUmakefile *.mk CMakeLists.txt [Jj]ustfile Taskfile.y*ml",
    defined_in={"make": "[Mm]akefile GNUmakefile *.mk", "just": "[Jj]ustfile"},
)
COMMON = Ecosystem(
    runner_signs=(
        r"""\b(assert|TestCase|Assertion)(["']\))?(\.\w+|\[\w+\])+\s*=[^=]""",
        r"(?<!exports)(?<!this)(?<!self)\.(equal|(deep|strict|deepStrict)Equal|_assert|assert[A-Z]\w*)\s*=[^=]",
    ),
    tests="""test tests spec specs e2e testdata fixtures test.* tests.* test_* *_test.* *_tests.* *.test.* *.spec.*
        *_spec.* *.golden *.expected expected.* expected_*""",
    runner_files="""phpunit.xml* .pre-commit-config.yaml .gitattributes *test*.sh check*.sh ci.sh run*test*.*
        **/scripts/*test* **/scripts/*check*""",
    launchers=r"\w+=.* -.* \d+ ! env exec time timeout run if then else do",
    interpreters=r"\. source (ba|da|z)?sh perl php",
    run_no_tests="true false : test [ echo printf exit cd ls cat grep egrep fgrep diff cmp touch mkdir chmod sleep git "
    "shellcheck",
    counts=(r"\b(?P<ran>\d{1,9}) (?:passed|failed)\b",),
    installed=".git",
    byproducts=".DS_Store",
    caches=".cache Library/Caches",
    installations=".local/lib",
    managers={"ASDF_DATA_DIR": ".asdf", "MISE_DATA_DIR": ".local/share/mise"},
    inherited="SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE GIT_SSL_CAINFO",
    registry_files={".tool-versions": lambda text: re.sub(r"#.*", "", text)},
    settings="* .config/* .config/*/* .docker/*",
)
