"""Public data sets, and the peers that live in an environment of their own."""

import json
import subprocess

import pandas as pd

from tests.support.servers import ROOT

PEERS = ROOT / "benchmarks" / "peers"


def run_peer(script, *arguments, given=None):
    command = [ROOT / ".peers" / "models" / "bin" / "python", PEERS / script, *arguments]
    done = subprocess.run(command, input=json.dumps(given), text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1]) if done.stdout else None


def r_tables(folder, sources):
    """By name, given each as package/name."""
    run_peer("public_data.py", folder, *sources)
    names = (source.partition("/")[2] for source in sources)
    return {name: pd.read_parquet(folder / f"{name}.parquet") for name in names}
