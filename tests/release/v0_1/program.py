"""A user's program, written against release 0.1.0 (c0a8b4f). Never edit it: it must keep working.

It uses every public function, argument, flag and config key, and prints the names and types of all
that comes back. Run it in a folder that holds recording.csv.
"""

import contextlib
import dataclasses
import io
import json
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import palrnn

seen = set()


def note(path, value):
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, dict):
        for key, item in value.items():
            note(f"{path}.{key}", item)
    elif isinstance(value, list | tuple):
        for item in value[:1]:
            note(f"{path}[]", item)
    elif value is None or isinstance(value, float):
        seen.add(path)  # In JSON, a number that is not finite is null.
    else:
        seen.add(f"{path}: {type(value).__name__}")


def call(function, *arguments, **options):
    result = getattr(palrnn, function)(*arguments, **options)
    note(f"{function}()", result)
    return result


def command(line):
    sys.argv = ["palrnn", *shlex.split(line), "--seed", "1", "--json"]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        try:
            runpy.run_module("palrnn", run_name="__main__")
        except SystemExit as stop:
            assert not stop.code, line
    note(f"palrnn {sys.argv[1]}", json.loads(printed.getvalue()))


frame = pd.read_csv("recording.csv")
frame.assign(part=frame.index // 300).to_csv("trials.csv", sep=";", decimal=",", index=False)
np.savez("arrays.npz", wide=frame[["u", "v"]].to_numpy().T, other=np.ones((5, 7)))

# The Python API.
layout = {"columns": ["u", "v"], "time_column": "time", "trial_column": "part", "header": True}
series = call("read", data="trials.csv", **layout, decimal=",", missing=-999, dt=0.5)
call("read", "arrays.npz", key="wide", transpose=True)
assert (series.steps, series.n_channels, series.labels) == (600, 2, ("u", "v"))
assert series.select([1]).matching(["v"], 1, "the model").locate(0, 0)
own = palrnn.Series(trials=series.trials, channels=("u", "v"), dt=0.5, origins=())
training = {"latent": 6, "gated": 1, "updates": 50, "batch": 4, "steps": 20, "rate": 0.01}
choice = {"tau": [2, 4], "seeds": 1, "select": "evidence", "validation": 0.2}
where = {"seed": 1, "device": "cpu"}
model = call(
    "fit", data=own, **training, **choice, gate_noise=0.1, delays=2, lag=1, **where, checkpoints="c"
).model
call("save_model", model=model, path="api.npz")
call("load_model", path="api.npz")
fields = "A W h B n_gated Q R gate_noise init_mean init_cov data_mean data_scale meta".split()  # noqa: SIM905
rebuilt = palrnn.Model(*(getattr(model, name) for name in fields)).with_theta(model.theta)
assert (rebuilt.n_latent, rebuilt.n_channels, rebuilt.jacobian(np.ones(1)).shape) == (6, 4, (6, 6))
assert np.allclose(rebuilt.to_data_units(rebuilt.to_model_units(np.ones(4))), 1)
both = {"model": model, "data": own}
for method in ("guarded", "saem-full", "saem-calib", "calibrate"):
    call("finetune", **both, method=method, steps=2, validation=0.2, **where, checkpoints="c")
sizes = {"window": 20, "windows": 2, "particles": 2}
call("evidence", **both, **sizes, repeats=2, **where)
note("row", call("curvature", **both, **sizes, tau=2, paths=3, probes=1, **where).row())
call("curvature_matrices", **both, **sizes, tau=2, paths=3, seed=1)
note("row", call("evaluate", **both, dt=0.5, steps=600, starts=2, exponents=2, seed=1).row())
call("generate", model=model, steps=10, stochastic=True, burn_in=5, seed=1)
call("forecast", **both, horizon=3, history=10, members=5, level=0.8, seed=1)
call("regions", model=Path("api.npz"), steps=200, seed=1)
call("write_report", **both, out="api.html", dt=0.5, title="Title", seed=1)
call("export_state_dict", model=model, path="api.pt")
four = np.hstack(2 * [series.trials[0]])
call("import_state_dict", path="api.pt", gated=1, data=four, standardize=True, tau=2, **where)
assert issubclass(palrnn.InputError, ValueError) and palrnn.__version__

# The commands.
reading = (
    "--columns u,v --time-column time --trial-column part --header --decimal , --missing -999 "
    "--dt 0.5 --no-transpose"
)
for line in (
    f"inspect trials.csv {reading}",
    "inspect arrays.npz --key wide --transpose",
    f"fit trials.csv {reading} --out m.npz --latent 6 --gated 1 --tau 2,4 --tau 8 --seeds 1 "
    "--select evidence --updates 50 --batch 4 --steps 20 --rate 0.01 --gate-noise 0.1 --delays 1 "
    "--lag 1 --validation 0.2 --device cpu",
    f"finetune m.npz trials.csv {reading} -o m.npz --method calibrate --steps 2 --validation 0.2 "
    "--device cpu",
    f"evidence m.npz trials.csv {reading} --window 20 --windows 2 --particles 2 --repeats 2 "
    "--device cpu",
    f"curvature m.npz trials.csv {reading} --window 20 --windows 2 --tau 2 --paths 3 "
    "--particles 2 --probes 1 --device cpu",
    f"evaluate m.npz trials.csv {reading} --steps 600 --starts 2 --exponents 2",
    f"report m.npz trials.csv {reading} --out page.html --title Title",
    "generate m.npz --steps 10 --out g.csv --stochastic --burn-in 5",
    "generate m.npz --steps 10 -o g.csv --core",
    f"forecast m.npz trials.csv {reading} --out f.npz --horizon 3 --history 10 --members 5 "
    "--level 0.8",
    "forecast m.npz recording.csv --steps 3",
    "regions m.npz --steps 200",
    "export m.npz --out m.pt",
    f"import m.pt --out i.npz --gated 1 --data trials.csv {reading} --standardize --tau 2 "
    "--device cpu",
    "init study",
):
    command(line)

print("\n".join(sorted(seen)))
