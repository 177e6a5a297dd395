import os
from contextlib import ExitStack
from unittest import mock

import pytest
from filelock import FileLock
from snakemake.cli import get_argument_parser

from palrnn.study.cards import own_card, own_device, visible_cards
from palrnn.study.config import Study
from palrnn.study.costs import resources
from palrnn.study.launch import claim, forced_since, freeze_study, lift_rate_limit, upgrade_notes
from palrnn.study.scaffold import init_project
from palrnn.support import devices, revisions
from palrnn.support.errors import InputError


@pytest.fixture(autouse=True)
def own_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ, CUDA_VISIBLE_DEVICES=""):
        yield


def options(line=""):
    return get_argument_parser().parse_args(["--configfile", "mine.yaml", *line.split()])


@pytest.mark.parametrize("flag", ["", "--forceall", "-f", "-R train"])
def test_a_forced_run_and_its_cluster_jobs_ignore_stored_results(flag):
    freeze_study({}, options(flag))
    freeze_study({}, options("--force --target-jobs train:"))
    assert (forced_since() > 0) == bool(flag)


def test_one_line_says_what_an_upgrade_computes_again(tmp_path, monkeypatch):
    assert upgrade_notes(tmp_path) == []
    monkeypatch.setitem(revisions.REVISED, "saem", revisions.Revision(2, "it was biased"))
    assert upgrade_notes(tmp_path) == ["Computing `saem` again: it was biased."]
    assert upgrade_notes(tmp_path) == []


def test_a_cluster_job_does_not_see_later_edits():
    started = freeze_study({"seeds": [3]}, options("--executor slurm"))
    assert (started.name, started.batching) == ("mine", "regime")
    assert freeze_study({"seeds": [4]}, options("--target-jobs train:")) == started


@pytest.mark.parametrize(
    ("device", "cards", "batching"),
    [("auto", "", "seed"), ("auto", "0", "regime"), ("cpu", "0", "seed"), ("cuda", "", "regime")],
)
def test_seeds_are_batched_for_a_card(device, cards, batching):
    os.environ["CUDA_VISIBLE_DEVICES"] = cards
    study = freeze_study({"device": device}, options())
    assert study.batching == batching


def test_jobs_at_the_same_time_get_different_cards(tmp_path):
    def start(jobs):
        os.environ["CUDA_VISIBLE_DEVICES"] = "2,5"
        jobs.enter_context(own_card(tmp_path))
        return visible_cards()

    with ExitStack() as jobs:
        assert [start(jobs), start(jobs)] == [["2"], ["5"]]
    with ExitStack() as jobs:
        assert start(jobs) == ["2"]


def test_a_card_that_cannot_be_used_is_not_kept_from_other_jobs(tmp_path, monkeypatch):
    monkeypatch.setattr("palrnn.study.cards.resolve_device", lambda _: "cpu")
    os.environ["CUDA_VISIBLE_DEVICES"] = "0"
    with own_device("auto", tmp_path) as device:
        (lock,) = tmp_path.glob("card-*.lock")
        with FileLock(lock, timeout=0):
            assert device == "cpu"


def test_auto_takes_a_card_only_for_many_trainings(monkeypatch):
    monkeypatch.setattr(devices, "resolve_device", lambda _: "cuda")
    assert [devices.device_for("auto", count) for count in (0, 1, 100)] == ["cpu", "cpu", "cuda"]
    assert devices.device_for("cuda") == "cuda"


def test_a_second_run_of_the_same_study_is_refused():
    claim(Study(name="a"))
    claim(Study(name="b"))
    with pytest.raises(InputError, match="another Snakemake"):
        claim(Study(name="a"))


def test_resources_grow_with_the_attempt_and_only_card_stages_ask_for_one():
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


@pytest.mark.parametrize(
    ("flags", "is_lifted"),
    [([], True), (["--executor", "slurm"], False), (["--max-jobs-per-timespan", "5/1m"], False)],
)
def test_only_the_default_rate_limit_on_local_jobs_is_lifted(flags, is_lifted):
    options = get_argument_parser().parse_args(flags)
    lift_rate_limit(options)
    assert (options.max_jobs_per_timespan is None) == is_lifted
