"""The macOS profile, as text. Nothing here runs it."""

from pathlib import Path

from verdictd.daemon.host.sandbox.seatbelt import seatbelt_profile

RUN = Path('/vd/runs/a"b')


def rules(**options):
    folders = {"shown": [Path("/tools")], "hidden": [Path("/vd")], "readable": [Path("/vd/objects")], "writable": [RUN]}
    return seatbelt_profile(**folders | {"network": False, "ports": None} | options).splitlines()


def outbound(**options):
    return [rule for rule in rules(**options) if "remote ip" in rule]


def test_it_denies_by_default_and_opens_no_way_out():
    profile = rules(network=True)
    assert profile[:2] == ["(version 1)", "(deny default)"]
    for way_out in ("allow default", "launchservicesd", "appleevent", "SecurityServer", "pasteboard", "lsopen"):
        assert way_out.lower() not in "".join(profile).lower()
    assert [rule for rule in profile if "allow signal" in rule] == ["(allow signal (target same-sandbox))"]


def test_later_rules_win_and_paths_are_quoted():
    profile = rules()
    order = [
        next(number for number, rule in enumerate(profile) if '(subpath "/tools")' in rule),
        profile.index('(deny file-read-data (subpath "/vd"))'),
        profile.index('(allow file-read* (subpath "/vd/objects"))'),
        profile.index(r'(allow file-read* file-write* (subpath "/vd/runs/a\"b"))'),
    ]
    assert order == sorted(order)


def test_an_empty_list_makes_no_rule_for_everything():
    assert "(allow file-read*)" not in rules(readable=[])
    assert "(allow file-read* )" not in rules(readable=[])


def test_only_a_check_has_the_loopback_and_only_setup_the_internet():
    assert outbound() == ['(allow network-outbound (remote ip "localhost:*"))']
    assert outbound(network=True, ports=[4873]) == [
        '(allow network-outbound (remote ip "*:*"))',
        '(deny network-outbound (remote ip "localhost:*"))',
        '(allow network-outbound (remote ip "localhost:4873"))',
    ]


def test_paths_are_resolved_and_a_runs_sockets_have_plain_filters(tmp_path):
    (tmp_path / "link").symlink_to(real := tmp_path.resolve() / "real")
    profile = rules(writable=[tmp_path / "link"])
    assert f'(allow network-bind network-inbound network-outbound (subpath "{real}"))' in profile
    assert [rule for rule in profile if "/link" in rule or "unix-socket" in rule] == []


def test_apples_tools_bun_cargo_and_java_get_what_they_need():
    profile = rules()
    assert [rule for rule in profile if rule.startswith("(allow file-read* file-write*") and "xcrun_db" in rule]
    assert '(allow file-read-data (literal "/vd/runs") (literal "/vd") (literal "/"))' in profile
    assert [rule for rule in profile if rule.startswith("(deny file-read* ") and '"/vd/.cargo/config.toml"' in rule]
    assert '(allow network-bind network-inbound (local ip "*:*"))' in profile
