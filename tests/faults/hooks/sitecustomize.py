"""Every Python of a run imports this as it starts. It is the tests' only way into the product.

Importing VTK and loading the kernels would take longer than the run itself. So if a fork server is
named, this process has a fork of that server run its command line, with its descriptors and its
environment. It stays as a stand-in, which passes signals on and ends exactly as the fork does.
"""

import _signal  # not the modules round these two, whose import would double the time to start
import _socket
import marshal
import os
import sys


def hand_over(address):
    descriptors = [int(name) for name in os.listdir("/proc/self/fd")]  # noqa: PTH208
    descriptors = [each for each in descriptors if os.path.lexists(f"/proc/self/fd/{each}")]
    stopping = _signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP
    process = {
        "id": os.getpid(),
        "arguments": sys.orig_argv[1:],
        "environment": dict(os.environ),
        "folder": os.getcwd(),  # noqa: PTH109
        "descriptors": descriptors,
        "blocked": list(_signal.pthread_sigmask(_signal.SIG_BLOCK, stopping)),
    }
    # Nothing is written to this pipe. When it closes, the system kills the fork.
    lifeline, _ = os.pipe()
    passed = b"".join(each.to_bytes(4, sys.byteorder) for each in (lifeline, *descriptors))
    server = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    server.connect(address)
    server.sendmsg([marshal.dumps(process)], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, passed)])
    if not (answer := server.recv(32)).startswith(b"fork "):
        os._exit(1)
    fork = int(answer.removeprefix(b"fork "))

    def pass_on(number, frame):
        try:  # noqa: SIM105
            os.killpg(fork, number)
        except ProcessLookupError:
            pass

    for number in stopping:
        _signal.signal(number, pass_on)
    _signal.pthread_sigmask(_signal.SIG_UNBLOCK, stopping)
    status = int(server.recv(32))
    if status < 0:
        if -status in stopping:
            _signal.signal(-status, _signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)


is_pvbatch = "pvbatch" in os.readlink("/proc/self/exe")  # noqa: PTH115
if os.environ.get("FAULTS_SERVER") and not is_pvbatch:
    hand_over(os.environ["FAULTS_SERVER"])
else:
    import planting

    planting.begin()
