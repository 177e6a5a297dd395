import os
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pytest

from palrnn.settings.study import Study
from palrnn.stages.cards import own_card, visible_cards
from palrnn.stages.costs import resources
from palrnn.stages.launch import claim, freeze_study
from palrnn.stages.scaffold import init_project
from palrnn.support.errors import InputError


@pytest.fixture(autouse=True)
def own_environment():
    with mock.patch.dict(os.environ, CUDA_VISIBLE_DEVICES=""):
        yield


def test_a_cluster_job_does_not_see_later_edits():
    started = freeze_study({"seeds": [3]}, Path("mine.yaml"), main=True, cluster=True)
    assert (started.name, started.batching) == ("mine", "regime")
    assert freeze_study({"seeds": [4]}, Path("mine.yaml"), main=False, cluster=False) == started


@pytest.mark.parametrize(
    ("device", "cards", "batching"),
    [("auto", "", "seed"), ("auto", "0", "regime"), ("cpu", "0", "seed"), ("cuda", "", "regime")],
)
def test_seeds_are_batched_for_a_card(device, cards, batching):
    os.environ["CUDA_VISIBLE_DEVICES"] = cards
    study = freeze_study({"device": device}, Path("a.yaml"), main=True, cluster=False)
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


def test_a_second_run_in_the_same_folder_is_refused(tmp_path):
    first = claim(tmp_path)
    with pytest.raises(InputError, match="another Snakemake"):
        claim(tmp_path)
    first.release()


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
