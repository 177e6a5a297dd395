import ctypes
import os
import sys
from contextlib import ExitStack
from types import SimpleNamespace
from unittest import mock

import pytest
from filelock import FileLock

from palrnn.study.config import Study
from palrnn.study.costs import resources
from palrnn.study.gpus import own_device, own_gpu, visible_gpus
from palrnn.study.launch import forced_since, record_revisions, start, upgrade_notes
from palrnn.study.scaffold import init_project
from palrnn.support import devices, revisions
from palrnn.support.errors import InputError


@pytest.fixture(autouse=True)
def own_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ, CUDA_VISIBLE_DEVICES=""):
        yield


def started(config, line="", program="bin/snakemake"):
    with mock.patch.object(sys, "argv", [program, *line.split()]):
        return start(config, ["config/mine.yaml"]).study


@pytest.mark.parametrize("flag", ["--forceall", "-f", "-R train", "--forcerun=train", "-pFc4"])
def test_a_forced_run_and_its_cluster_jobs_ignore_stored_results(flag):
    started({}, flag, "snakemake/__main__.py")
    started({}, "--force --target-jobs train:")
    assert forced_since() > 0


def test_no_other_run_ignores_them():
    started({}, "-p --force-use-threads --rerun-incomplete")
    started({}, "--force --target-jobs train:")
    assert forced_since() == 0
    started({}, "--force", "a_program_that_uses_the_api.py")
    assert forced_since() == 0


def test_one_line_says_what_an_upgrade_computes_again(tmp_path, monkeypatch):
    assert upgrade_notes(tmp_path) == []
    record_revisions(tmp_path)
    monkeypatch.setitem(revisions.REVISED, "saem", revisions.Revision(2, "it was biased"))
    assert upgrade_notes(tmp_path) == ["Computing `saem` again: it was biased."]
    record_revisions(tmp_path)
    assert upgrade_notes(tmp_path) == []


def test_a_cluster_job_does_not_see_later_edits():
    other, study = started({"name": "other"}), started({"seeds": [3]})
    assert started({"seeds": [4]}, "--target-jobs train:") == study
    assert started({"name": "renamed"}, "--target-jobs train:") == study
    assert started({"name": "other", "seeds": [4]}, "--target-jobs train:") == other
    assert started({"seeds": [4]}).seeds == [4]


@pytest.mark.parametrize(
    ("device", "gpus", "batching"),
    [("auto", "", "seed"), ("auto", "0", "regime"), ("cpu", "0", "seed"), ("cuda", "", "regime")],
)
def test_seeds_are_batched_for_a_gpu(device, gpus, batching):
    os.environ["CUDA_VISIBLE_DEVICES"] = gpus
    study = started({"device": device})
    assert study.batching == batching


def test_jobs_at_the_same_time_get_different_gpus(tmp_path):
    def take(jobs):
        os.environ["CUDA_VISIBLE_DEVICES"] = "2,5"
        jobs.enter_context(own_gpu(tmp_path))
        return visible_gpus()

    with ExitStack() as jobs:
        assert [take(jobs), take(jobs)] == [["2"], ["5"]]
    with ExitStack() as jobs:
        assert take(jobs) == ["2"]


def test_a_gpu_that_cannot_be_used_is_not_kept_from_other_jobs(tmp_path, monkeypatch):
    monkeypatch.setattr("palrnn.study.gpus.resolve_device", lambda _: "cpu")
    os.environ["CUDA_VISIBLE_DEVICES"] = "0"
    with own_device("auto", tmp_path) as device:
        (lock,) = tmp_path.glob("gpu-*.lock")
        with FileLock(lock, timeout=0):
            assert device == "cpu"


def test_auto_takes_a_gpu_only_for_many_trainings(monkeypatch):
    monkeypatch.setattr(devices, "resolve_device", lambda _: "cuda")
    assert [devices.device_for("auto", count) for count in (0, 1, 100)] == ["cpu", "cpu", "cuda"]
    assert devices.device_for("cuda") == "cuda"


def test_jobs_in_one_allocation_share_its_gpu_and_other_allocations_have_their_own(tmp_path):
    os.environ.update(CUDA_VISIBLE_DEVICES="0", SLURM_JOB_ID="1")
    with own_gpu(tmp_path):
        (lock,) = tmp_path.glob("gpu-*.lock")
        with pytest.raises(TimeoutError):
            FileLock(lock, timeout=0).acquire()
        os.environ["SLURM_JOB_ID"] = "2"
        with own_gpu(tmp_path):
            assert len(list(tmp_path.glob("gpu-*.lock"))) == 2


def test_on_windows_pytorch_says_whether_there_is_a_gpu(monkeypatch):
    torch = SimpleNamespace(cuda=SimpleNamespace(is_available=lambda: True))
    torch.ones = lambda *_, device: SimpleNamespace(sum=lambda: 2)
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setattr(ctypes, "CDLL", mock.Mock(side_effect=OSError))
    with mock.patch.object(sys, "platform", "win32"):
        assert devices.resolve_device.__wrapped__("auto") == "cuda"


def test_resources_grow_with_the_attempt_and_only_gpu_stages_ask_for_one():
    asked = resources(Study(name="a"), "train", seeds=2)
    for name in ("mem_mb", "runtime"):
        assert asked[name](None, attempt=2) == 2 * asked[name](None, attempt=1)
    assert asked["gpu"] == 1
    assert "gpu" not in resources(Study(name="a"), "saem", seeds=2)
    assert "gpu" not in resources(Study(name="a", device="cpu"), "train", seeds=2)


def test_init_can_be_repeated_but_never_overwrites_an_edit(tmp_path):
    assert tmp_path / "Snakefile" in init_project(tmp_path) == init_project(tmp_path)
    (tmp_path / "config/config.yaml").write_text("seeds: [7]")
    with pytest.raises(InputError, match=r"config\.yaml exists"):
        init_project(tmp_path)
    assert (tmp_path / "config/config.yaml").read_text() == "seeds: [7]"


def test_an_upgrade_renews_the_rules_and_loses_nothing(tmp_path):
    init_project(tmp_path)
    for name in ("config/config.yaml", "workflow/profiles/slurm/config.yaml", "Snakefile"):
        (tmp_path / name).write_text("mine")
    init_project(tmp_path, upgrade=True)
    mine = {p.name for p in tmp_path.rglob("*") if p.is_file() and p.read_text() == "mine"}
    assert mine == {"config.yaml", "Snakefile.old"} and not list(tmp_path.rglob("*.yaml.old"))


def test_an_upgrade_turns_snakemakes_lock_back_on(tmp_path):
    init_project(tmp_path)
    (profile := tmp_path / "profiles/default/config.yaml").write_text("cores: 3\nnolock: true\n")
    init_project(tmp_path, upgrade=True)
    assert profile.read_text() == "cores: 3\n"
