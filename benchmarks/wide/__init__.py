"""Every tool, command and page, on small and on large inputs. These have no targets: the tables show the gaps."""

from collections.abc import Callable, Iterable
from functools import partial
from urllib.parse import urlencode

from benchmarks.history import wait_for_index
from benchmarks.measure import Step, milliseconds, percentile, run, table
from benchmarks.wide.cases import BY_THE_HOLDER, COMMANDS, PAGES, STANDARD_INPUT, TOOLS
from benchmarks.wide.world import World, worlds
from tests.support.board import Board
from verdictd.daemon.cli.root import cli
from verdictd.daemon.host.home import VERDICTD
from verdictd.daemon.mcp.toolbox import all_tools

_REPEATS = 5
_TIMED_ELSEWHERE = ("connect", "export", "import", "verify", "backup")


def _tool(world: World, name: str) -> Step:
    tool = name.split()[0]
    return partial((world.agent if tool in BY_THE_HOLDER else world.person).call, tool, **TOOLS[name](world))


def _command(world: World, name: str) -> Step:
    caller = {"VERDICTD_SESSION": "bench"} if name in BY_THE_HOLDER else {"VERDICTD_TOKEN": world.daemon.user_token}
    words = [*VERDICTD, *name.split(), *COMMANDS[name](world)]
    return partial(run, words, world.daemon.env | caller, world.git.repo.path, STANDARD_INPUT.get(name, ""))


def _page(world: World, name: str) -> Step:
    board, (path, query) = Board(world.person).enter(), PAGES[name](world)

    def load() -> None:
        assert board.send(f"/api/{path}?{urlencode(query)}")[0] == 200

    return load


def _compare(what: str, names: Iterable[str], prepare: Callable[[World, str], Step], both: list[World]) -> None:
    def median(world: World, name: str) -> float:
        wait_for_index(world.daemon)
        return percentile([milliseconds(prepare(world, name)) for _ in range(_REPEATS)], 0.5)

    table([what, "small, ms", "large, ms"], ([f"`{name}`", *(median(each, name) for each in both)] for name in names))
    print()


def _name_the_rest(known: Iterable[str], timed: Iterable[str]) -> None:
    if rest := set(known) - {name.split()[0] for name in timed}:
        print(f"Not timed here: {', '.join(sorted(rest))}.\n")


def main() -> None:
    with worlds() as both:
        _compare("Page", PAGES, _page, both)
        _compare("Tool", TOOLS, _tool, both)
        _name_the_rest(all_tools(), TOOLS)
        _compare("Command", COMMANDS, _command, both)
        _name_the_rest(cli.list_commands(None), [*COMMANDS, *_TIMED_ELSEWHERE])
