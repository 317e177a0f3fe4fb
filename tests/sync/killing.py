"""Runs the command so that it is stopped just after one of its writes: an SQL insert, a commit or an HTTP request.

killing.py once SIGNAL WRITES ARGUMENTS...   stop it after that many writes
killing.py often TRIES ARGUMENTS...          kill it again and again, without its cache, until it gets through.
                                             After every few TRIES it may write once more. Prints the kills.
"""

import itertools
import os
import shutil
import signal
import sys
import threading
from contextlib import redirect_stdout, suppress

from importer.cli import main
from importer.pipeline import jobs


def is_write(frame):
    name = frame.f_code.co_name
    if name == "send" and frame.f_globals["__name__"] == "requests.adapters":
        request = frame.f_locals["request"]
        return request.method != "GET" and "/search" not in request.url
    return name in ("insert", "write") and ".stores." in frame.f_globals["__name__"]


def once(stop, writes, arguments):
    count = itertools.count(1)

    def watch(frame, event, _):
        if event == "return" and is_write(frame) and next(count) == writes:
            os.kill(os.getpid(), stop)

    def transfer(*given, start=jobs.Job.transfer):
        threading.setprofile(watch), sys.setprofile(watch)
        return start(*given)

    jobs.Job.transfer = transfer
    main(arguments)


def often(tries, arguments):
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere), suppress(SystemExit):
        main([*arguments, "--dry-run"])  # Loading takes longer than working, so the forks share it.
    for kills in range(200):
        if not (child := os.fork()):
            once(signal.SIGKILL, 1 + kills // tries, arguments)
        if (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != -signal.SIGKILL:
            print(kills)
            sys.exit(status)
        shutil.rmtree(os.environ["XDG_CACHE_HOME"])
    sys.exit("it never got through")


if __name__ == "__main__":
    match sys.argv[1:]:
        case "once", stop, writes, *arguments:
            once(int(stop), int(writes), arguments)
        case "often", tries, *arguments:
            often(int(tries), arguments)
