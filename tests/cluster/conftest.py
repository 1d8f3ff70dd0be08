"""A real one-node Slurm on loopback, which lives as long as the tests."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from optatlas.pipeline import warm

# Snakemake's executor drops SLURM_CONF before it calls srun, so the file must be the system's.
CONF = Path("/etc/slurm/slurm.conf")
GRES = CONF.with_name("gres.conf")
SETTINGS = """ClusterName=optatlas
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={state}/munge.socket
StateSaveLocation={state}
SlurmdSpoolDir={state}/spool
SlurmctldPidFile={state}/slurmctld.pid
SlurmdPidFile={state}/slurmd.pid
SlurmctldLogFile={state}/slurmctld.log
SlurmdLogFile={state}/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
ReturnToService=2
GresTypes=gpu
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=task=1
JobAcctGatherParams=OverMemoryKill
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=16000 Gres=gpu:fake:1
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
"""


def obstacle(host):
    """Why a Slurm of our own must not or cannot be started here."""
    existing = [path for path in (CONF, GRES, Path("/run/slurm/conf")) if os.path.lexists(path)]
    existing += [name for name in ("SLURM_CONF", "SLURM_CONF_SERVER") if name in os.environ]
    existing += [
        p.info["name"]
        for p in psutil.process_iter(["name", "status"])
        if p.info["name"] in ("slurmctld", "slurmd") and p.info["status"] != "zombie"
    ]
    if existing:
        return f"this machine already has a Slurm set-up ({existing[0]}); it is left untouched"
    if missing := [name for name in ("slurmctld", "slurmd", "munged") if not shutil.which(name)]:
        return f"{missing[0]} is missing; install Debian's slurm-wlm and munge"
    if os.geteuid():
        return f"writing {CONF} needs root; use a container or a virtual machine"
    hosts = (line.split("#")[0].split() for line in Path("/etc/hosts").read_text().splitlines())
    if not next((line[0] for line in hosts if host in line[1:]), "").startswith("127."):
        return f"/etc/hosts must map {host} to 127.0.0.1, or Slurm would listen beyond loopback"
    return None


def free_ports():
    with socket.socket() as first, socket.socket() as second:
        for listener in (first, second):
            listener.bind(("127.0.0.1", 0))
        return first.getsockname()[1], second.getsockname()[1]


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=60).stdout.strip()


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "Slurm did not get there in time"
        time.sleep(0.3)
    return found


class Slurm:
    ask, wait_for = staticmethod(ask), staticmethod(wait_for)

    def __init__(self, daemons):
        self.daemons = daemons

    def jobs(self, *options):
        return ask("squeue", "--noheader", "--format=%A", *options).split()

    def partition(self, state):
        subprocess.run(["scontrol", "update", "PartitionName=main", f"State={state}"], check=True)


@pytest.fixture(scope="session")
def slurm():
    host = socket.gethostname().split(".")[0]
    if problem := obstacle(host):
        pytest.exit(f"error: {problem}", returncode=2)
    with contextlib.ExitStack() as stack:
        state = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp")))
        state.chmod(0o755)
        (state / "spool").mkdir()
        CONF.parent.mkdir(exist_ok=True)
        settings = SETTINGS.format(host=host, state=state, ports=free_ports())
        for path, text in ((CONF, settings), (GRES, "Name=gpu Type=fake File=/dev/null\n")):
            with path.open("x") as file:
                stack.callback(path.unlink)
                file.write(text)

        def start(*command):
            daemon = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            stack.callback(daemon.wait, 60)
            stack.callback(daemon.terminate)
            return daemon

        subprocess.run(["mungekey", "--create", "--keyfile", state / "munge.key"], check=True)
        files = [f"--{kind}-file={state}/munge.{kind}" for kind in ("key", "pid", "log", "seed")]
        daemons = [start("munged", "--foreground", f"--socket={state}/munge.socket", *files)]
        wait_for((state / "munge.socket").exists, 30)
        daemons += [start("slurmctld", "-D"), start("slurmd", "-D")]
        wait_for(lambda: ask("sinfo", "--noheader", "--format=%T") == "idle", 60)
        cluster = Slurm(daemons)
        stack.callback(wait_for, lambda: not cluster.jobs(), 90)
        stack.callback(ask, "scancel", "--partition=main")
        yield cluster


@pytest.fixture(autouse=True)
def executor(monkeypatch):
    monkeypatch.delenv(warm.ADDRESS, raising=False)
    if plugin := os.environ.get("OPTATLAS_SLURM_PLUGIN"):
        monkeypatch.setenv("PYTHONPATH", os.environ["PYTHONPATH"] + os.pathsep + plugin)
