"""The sandbox's profile on macOS. It denies all, then allows what builds and tests need. Later rules win."""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from verdictd.daemon.host.ecosystems import every

_SYSTEM = (
    *("/System", "/usr", "/bin", "/sbin", "/opt", "/nix", "/private/etc", "/private/var/select"),
    *("/private/var/db/timezone", "/private/var/db/dyld", "/private/var/db/xcode_select_link"),
    *("/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Library/Perl"),
    *("/Library/Python", "/Library/Ruby", "/Library/Preferences/com.apple.dt.Xcode.plist"),
)
# Names, logging and certificates. Launch Services, Apple Events, the keychain and the clipboard lead out of it.
_SERVICES = (
    *("com.apple.system.opendirectoryd.libinfo", "com.apple.system.opendirectoryd.membership"),
    *("com.apple.system.logger", "com.apple.logd", "com.apple.system.notification_center"),
    *("com.apple.bsd.dirhelper", "com.apple.PowerManagement.control", "com.apple.FSEvents"),
)
_NETWORK_SERVICES = (
    *("com.apple.trustd.agent", "com.apple.networkd", "com.apple.ocspd"),
    *("com.apple.SystemConfiguration.configd", "com.apple.SystemConfiguration.DNSConfiguration"),
)
_DEVICES = r"^/dev/(null|zero|u?random|tty|ptmx|dtracehelper|std(in|out|err)|fd(/[0-9]+)?)$"
# Apple's git, make and cc keep a cache in the user's own temp and cache folders, and its mktemp makes files there.
_APPLE_SCRATCH = r"^/private/var/folders/[^/]+/[^/]+/(T/(xcrun_db|tmp\.)|C/(xcrun_db|clang|com\.apple\.DeveloperTools))"
_FIXED = f"""\
(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.") (sysctl-name-prefix "kern.")
    (sysctl-name-prefix "vm.") (sysctl-name-prefix "sysctl.") (sysctl-name-prefix "net.routetable."))
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem ipc-posix-shm)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow pseudo-tty)
(allow file-read* file-write* file-ioctl (regex #"{_DEVICES}"))
(allow file-read* file-write* (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow file-ioctl (regex #"^/dev/ttys[0-9]+$"))
(allow file-read-metadata)
(allow file-read* (regex #"^/Applications/Xcode[^/]*\\.app(/|$)"))
(allow file-read* file-write* (regex #"{_APPLE_SCRATCH}"))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local ip "*:*"))"""


def seatbelt_profile(
    *,
    shown: Sequence[Path],
    hidden: Sequence[Path],
    readable: Sequence[Path],
    writable: Sequence[Path],
    network: bool,
    ports: Sequence[int] | None,
) -> str:
    """`readable` wins over `hidden`, and that over `shown`. `ports` are the loopback's open ones; None is all."""
    above = list(dict.fromkeys(parent for path in writable for parent in Path(os.path.realpath(path)).parents))
    rules = [
        _FIXED,
        _services(_SERVICES),
        _rule("allow file-read*", [*map(Path, _SYSTEM), *shown]),
        # Through this folder, /System would show the whole disk.
        '(deny file-read-data (subpath "/System/Volumes/Data"))',
        _rule("deny file-read-data", hidden),
        _rule("allow file-read*", readable),
        _rule("allow file-read-data", above, "literal"),  # bun opens each folder above its own.
        _rule("deny file-read*", [folder / name for folder in above for name in every("settings_above")], "literal"),
        _rule("allow file-read* file-write*", writable),
        _rule("allow network-bind network-inbound network-outbound", writable),
    ]
    if network:
        rules += [
            _services(_NETWORK_SERVICES),
            "(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))",
            '(allow network-outbound (literal "/private/var/run/mDNSResponder"))',
            '(allow network-outbound (remote ip "*:*"))',
            '(deny network-outbound (remote ip "localhost:*"))',
        ]
    rules += [
        f'(allow network-outbound (remote ip "localhost:{port}"))' for port in (["*"] if ports is None else ports)
    ]
    return "\n".join(filter(None, rules))


def _rule(action: str, paths: Iterable[Path], match: str = "subpath") -> str:
    """Seatbelt compares resolved paths. With no path there is no rule, since it would apply to everything."""
    resolved = dict.fromkeys(map(os.path.realpath, paths))
    filters = " ".join(f"({match} {json.dumps(path, ensure_ascii=False)})" for path in resolved)
    return filters and f"({action} {filters})"


def _services(names: Iterable[str]) -> str:
    return f"(allow mach-lookup {' '.join(f'(global-name {json.dumps(name)})' for name in names)})"
