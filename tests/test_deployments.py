"""What a container platform does to the process."""

import os
import sys

import pytest
import yaml

from app.services.cores import cpu_quotas
from app.settings import Settings
from tests.support.api import THREE, Api
from tests.support.servers import (
    ROOT,
    SLOPEWISE,
    Process,
    Server,
    command_line,
    environment,
    fails_in_a_line,
)


def test_a_service_named_slopewise_does_not_set_the_port(tmp_path, monkeypatch):
    link = "tcp://10.96.0.7:80"
    with Server(tmp_path, port=link, service_host="10.96.0.7", port_80_tcp=link) as server:
        assert server.health() == "up"
    monkeypatch.setenv("SLOPEWISE_PORT", link)
    assert Settings.load().port == 8000


def test_plots_need_no_home_and_no_other_temporary_folder(tmp_path):
    """Nobody can write below a file, root included."""
    (tmp_path / "file").touch()
    nowhere = str(tmp_path / "file/folder")
    env = {
        k: v for k, v in environment(temp_dir=tmp_path).items() if not k.startswith(("XDG", "MPL"))
    }
    command = [*SLOPEWISE, "serve", "--port", "{port}"]
    with Process(command, tmp_path, env | {"HOME": nowhere}) as server:
        model = Api(server).train(**THREE)
        assert server.http.get(f"/models/{model['id']}/plots/fit.svg").status_code == 200
        assert list(tmp_path.glob("slopewise-tmp-*/matplotlib-*"))
    assert not list(tmp_path.glob("slopewise-tmp-*"))
    fails_in_a_line(command_line("serve", cwd=tmp_path, temp_dir=nowhere), "SLOPEWISE_TEMP_DIR")


@pytest.mark.parametrize(
    ("groups", "files", "quotas"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, [2]),
        ("0::/", {"cpu.max": "max 100000"}, []),
        ("0::/pod/one", {"pod/cpu.max": "50000 100000", "pod/one/cpu.max": "max 100000"}, [1]),
        (
            "4:memory:/\n2:cpu,cpuacct:/docker/unseen",
            {"cpu,cpuacct/cpu.cfs_quota_us": "300000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            [3],
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, []),
    ],
)
def test_the_cpu_quota_is_found(tmp_path, groups, files, quotas):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert list(cpu_quotas(tmp_path)) == quotas


@pytest.mark.skipif(sys.platform != "linux", reason="reads another process's threads")
def test_a_training_uses_the_threads_that_are_set(tmp_path):
    table, counts = b"x,price\n" + b"1,2\n2,5\n3,5\n" * 1_000_000, []
    for threads in (1, 4):
        with Server(tmp_path, threads=threads) as server:
            assert Api(server).upload(table)["coefficients"]["x"] == pytest.approx(1.5)
            worker = server.family()[1]
            assert worker.environ()["POLARS_MAX_THREADS"] == os.getenv(
                "POLARS_MAX_THREADS", str(threads)
            )
            counts.append(worker.num_threads())
    assert counts[1] >= counts[0] + 3


def test_the_manifest_agrees_with_the_service(server):
    deployment, service = yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text())
    pod = deployment["spec"]["template"]
    (container,) = pod["spec"]["containers"]
    assert service["spec"]["selector"] == pod["metadata"]["labels"]
    assert container["ports"][0]["containerPort"] == Settings().port
    assert pod["spec"]["terminationGracePeriodSeconds"] > Settings().max_idle_seconds
    for probe in ("readinessProbe", "livenessProbe"):
        assert server.http.get(container[probe]["httpGet"]["path"]).status_code == 200
