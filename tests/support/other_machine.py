"""`python -m tests.support.other_machine FOLDER KIND`: an engine with nothing but a job on standard input.

FOLDER has the job's git objects under `stores`, and its other content under `content`, by digest. What the engine
reads, lists, removes or starts on its event loop is printed beside the result.
"""

import sys
import threading
from pathlib import Path

import anyio
import msgspec
import structlog

from tests.support.checkout import ROOT
from verdictd.daemon.engine.engine import Engine
from verdictd.daemon.engine.port import JobPort
from verdictd.daemon.host.config import Settings, load_config
from verdictd.daemon.host.git.store import GitStore
from verdictd.daemon.host.home import Home
from verdictd.protocol.jobs import ExecutorJob, Job, LandingJob

_JOBS = {"review": Job, "execute": ExecutorJob, "land": LandingJob}
_BLOCKING = ("os.scandir", "os.listdir", "shutil.rmtree", "subprocess.Popen", "open")


async def main(folder, kind):
    structlog.configure(logger_factory=structlog.PrintLoggerFactory(sys.stderr))
    order, home = msgspec.json.decode(sys.stdin.buffer.read(), type=_JOBS[kind]), Home.from_environment()
    store, stages, output, blocked = GitStore(Home(folder), getattr(order, "job", order).project), [], [], []
    port = JobPort(
        store=store, content=lambda digest: folder / "content" / digest, on_stage=stages.append, on_output=output.append
    )
    engine = Engine(home, Settings(load_config(home.config)))
    own = (sys.prefix, sys.base_prefix, str(ROOT), "/proc", "/etc/resolv.conf")

    def watch(event, arguments):
        if event in _BLOCKING and threading.current_thread() is threading.main_thread():
            path = str(arguments[0])
            is_own_file = event == "open" and (path.isdigit() or path.startswith(str(home.root)))
            blocked.extend([] if is_own_file or path.startswith(own) else [f"{event} {path}"])

    sys.addaudithook(watch)
    result = await getattr(engine, kind)(order, port)
    seen = {"result": result, "stages": stages, "output": b"".join(output).decode(), "blocked": list(blocked)}
    sys.stdout.buffer.write(msgspec.json.encode(seen))


if __name__ == "__main__":
    anyio.run(main, Path(sys.argv[1]), sys.argv[2], backend="trio")
