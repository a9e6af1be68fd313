"""Made-up machines in Linux namespaces, on a network that leads nowhere else."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from tests.support import processes
from tests.support.processes import BIN, PATIENCE_S, ROOT

HOME = "/run/home"
_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
_NAMESPACES = ["--net", "--pid", "--mount", "--uts", "--ipc"]
_PROGRAMS = ["unshare", "nsenter", "ip", "ss", "ssh", "sshd", "rsync", "uptime", "cron", "crontab"]


def why_no_hosts():
    if sys.platform != "linux" or os.geteuid():
        return "making namespaces needs root on Linux"
    if missing := [each for each in _PROGRAMS if not shutil.which(each, path=_PATH)]:
        return f"needs {', '.join(missing)}; Debian has them in openssh-server rsync iproute2 procps cron"
    if subprocess.run(["unshare", *_NAMESPACES, "--fork", "true"], capture_output=True).returncode:
        return "this container does not let root make namespaces"
    return None


def eventually(condition):
    """Asks seldom, since each question starts processes."""
    return processes.eventually(lambda: condition() or time.sleep(0.5))


class Host:
    """Has an address on the cluster's network, and one that stands for a public one."""

    def __init__(self, name, number, folder, visible):
        self.name = name
        self.address, self.outer_address = f"10.0.0.{number}", f"203.0.113.{number}"
        self.home = folder / name / "home"
        self.home.mkdir(parents=True)
        self._visible = [ROOT, sys.prefix, sys.base_prefix, *visible]

    def boot(self, switch):
        script = ["bash", Path(__file__).with_name("host.sh"), self.name, self.home.parent, *self._visible]
        self._power = subprocess.Popen(
            ["unshare", *_NAMESPACES, "--fork", "--kill-child", "--mount-proc", *script],
            env={"PATH": _PATH},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._power.stdout.readline() == b"ready\n"
        [self._init] = psutil.Process(self._power.pid).children()
        if switch is self:
            self.run("ip link add name eth0 type bridge")
        else:
            cable = f"to{self._init.pid}"
            in_switch = ["nsenter", "--net", f"--target={switch._init.pid}"]
            link = f"ip link add name {cable} up master eth0 type veth peer name eth0 netns {self._init.pid}"
            subprocess.run([*in_switch, *link.split()], env={"PATH": _PATH}, check=True)
        for address in (self.address, self.outer_address):
            self.run(f"ip address add {address}/24 dev eth0")
        self.run("ip link set eth0 up")
        self._power.stdin.write(b"\n")
        self._power.stdin.flush()

    def cut_power(self):
        if self._power.poll() is None:
            self._init.kill()
        self._power.communicate()

    def _entering(self, command):
        environment = [f"HOME={HOME}", f"PATH={BIN}:{_PATH}", "USER=root", "LANG=C.UTF-8", "TERM=dumb"]
        enter = ["nsenter", *_NAMESPACES, f"--target={self._init.pid}"]
        return [*enter, "env", "-i", "-C", HOME, *environment, "bash", "-ec", command]

    def run(self, command, succeeds=True):
        done = subprocess.run(
            self._entering(command),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE_S,
        )
        assert succeeds is None or succeeds == (not done.returncode), f"{command}\n{done.stdout}"
        return done.stdout

    def processes(self):
        """Their command lines."""
        return self.run("ps -eww -o args=").splitlines()


@contextmanager
def laptop_and_servers(folder, names, visible=()):
    """The laptop's ~/.ssh/vaxlabel logs in to each server as root."""
    laptop = Host("laptop", 100, folder, visible)
    servers = [Host(name, number, folder, visible) for number, name in enumerate(names, start=1)]
    with ExitStack() as running:
        laptop.boot(laptop)
        running.callback(laptop.cut_power)
        laptop.run("mkdir .ssh; ssh-keygen -q -t ed25519 -N '' -f .ssh/vaxlabel")
        for server in servers:
            (server.home / ".ssh").mkdir()
            shutil.copy(laptop.home / ".ssh/vaxlabel", server.home / ".ssh/host_key")
            shutil.copy(laptop.home / ".ssh/vaxlabel.pub", server.home / ".ssh/authorized_keys")
            server.boot(laptop)
            running.callback(server.cut_power)
            eventually(lambda server=server: ":22 " in server.run("ss -Hltn"))
        for host in (laptop, *servers):
            assert "via" not in host.run("ip route; ip -6 route")
        yield laptop, *servers
