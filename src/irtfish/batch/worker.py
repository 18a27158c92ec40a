"""A process that does one task after another, so that the imports are paid for once.

It reads an order from each line of standard input, and answers each with a line: null, or why the
task failed. When standard input closes it stops, so it never outlives the process that started it.
"""

import json
import os
import queue
import signal
import sys
import threading
from pathlib import Path

from irtfish.batch.task import Task
from irtfish.batch.work import perform
from irtfish.errors import IrtfishError
from irtfish.system.host import stoppable


def _failure(order: bytes) -> str | None:
    task, out, fingerprint, cores = json.loads(order)
    try:
        perform(Task(**task), Path(out), fingerprint, cores)
    except (IrtfishError, OSError) as error:
        return str(error)
    except MemoryError:
        return "Out of memory."
    except Exception as error:
        return f"A fault in irtfish: {error!r}"
    return None


def serve() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    # Not sys.stdin, whose lock Python would wait for at exit.
    lines = os.fdopen(os.dup(sys.stdin.fileno()), "rb", buffering=0, closefd=False)
    orders: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        for line in lines:
            orders.put(line)
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with stoppable():
        threading.Thread(target=listen, daemon=True).start()
        while True:
            print(json.dumps(_failure(orders.get())), file=answers, flush=True)


if __name__ == "__main__":
    serve()
