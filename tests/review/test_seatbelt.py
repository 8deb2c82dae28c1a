"""The macOS profile, as text. Nothing here runs it."""

from pathlib import Path

from verdictd.daemon.review.confinement.seatbelt import seatbelt_profile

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
