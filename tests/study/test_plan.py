import pytest
import yaml

from palrnn.settings.validation import validated
from palrnn.study.config import Study
from palrnn.study.plan import Plan
from palrnn.support.errors import InputError


def plan(**keys):
    return Plan(validated(Study, {"name": "mine", "batching": "seed", **keys}, "config"))


def finished(folder, code="training 1", runs=(2,), **keys):
    (folder / "tables").mkdir()
    (folder / "tables/runs.csv").write_text("\n".join(map(str, ["seed", *runs])))
    (folder / "provenance").mkdir()
    config = plan(**{"seeds": [2], **keys}).study.model_dump(mode="json")
    (folder / "provenance/config.yaml").write_text(yaml.safe_dump(config))
    (folder / "provenance/computations.csv").write_text(f"kind,code\ntraining,{code}\n")
    return [str(folder)]


def test_a_merged_study_may_have_run_another_way_and_gives_only_its_seeds(tmp_path):
    merge = finished(tmp_path, batching="regime", device="cuda", skip=["toy"])
    tables = plan(merge=merge).merged_tables()
    assert f"{tmp_path}/tables/curvature.csv" in tables
    assert f"{tmp_path}/tables/gap_sweep.csv" not in tables


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"runs": [0, 1]}, "has no seed that this study lacks"),
        ({"training": {"updates": 5}}, "`training.updates` is 100000 in this study, and 5 in"),
        ({"skip": ["guarded"]}, "`skip` is"),
        (
            {"saem": {"smoother": "exact"}},
            "`saem.smoother` is the default in this study, and exact",
        ),
        ({"code": "training 99"}, "computed `training` in another way"),
    ],
)
def test_a_study_that_does_not_match_is_not_merged(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        plan(merge=finished(tmp_path, **keys)).merged_tables()


def test_merged_studies_may_share_only_the_seeds_that_this_one_computes(tmp_path):
    def merged(*runs):
        folders = [tmp_path / f"{runs}-{place}" for place in range(len(runs))]
        for folder, seeds in zip(folders, runs, strict=True):
            folder.mkdir()
            finished(folder, runs=seeds)
        return plan(seeds=[0], merge=list(map(str, folders))).merged

    assert len(merged([0, 2], [0, 3])) == 2
    with pytest.raises(InputError, match="repeats seed 3"):
        merged([2, 3], [3, 4])


def test_an_unfinished_study_is_not_merged(tmp_path):
    with pytest.raises(InputError, match="lacks the `tables` and `provenance`"):
        plan(merge=[str(tmp_path)]).merged_tables()


def test_an_ablation_starts_where_its_arm_does_and_runs_on_its_own_datasets():
    exact = {"smoother": "exact"}
    ablations = [
        {"name": "late", "saem": exact, "arm": "saem_full_calibrated", "datasets": ["p0.5_o0.5"]},
        {"name": "early", "saem": exact},
        {"name": "sharp", "evidence_fit": {"sharpness": 30}},
    ]
    made = plan(ablations=ablations, ablation_datasets=["p0.1_o0.1"])
    parents = [made.parent_stages(stage) for stage in made.ablations]
    assert parents == [["calibrate"], ["train"], []]
    assert made.model_stages("p0.5_o0.5", ablations=True)[4:] == ["ablation_late"]
    assert made.model_stages("p0.1_o0.1", True)[4:] == ["ablation_early", "ablation_sharp"]
    assert made.tunings["ablation_sharp"].settings.sharpness == 30


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"ablations": [{"name": "a"}]}, "exactly one of"),
        ({"ablations": [{"name": "a", "saem": {}, "arm": "guarded"}]}, "does not set the arm"),
        ({"ablations": [{"name": "a", "saem": {}, "datasets": ["b"]}]}, "b is not among"),
    ],
)
def test_contradictions_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        plan(**keys)
