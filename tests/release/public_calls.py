"""A call of each public function and command, on the files in the folder 693883a."""

import numpy as np
import pandas as pd

import palrnn

READING = {
    "factors": ("lorenz.csv", {}),
    "ensemble": ("lorenz.csv", {}),
    "forced": ("lorenz.csv", {}),
    "inputs": ("driven.csv", {"inputs": ["u"]}),
    "forced_inputs": ("driven.csv", {"inputs": ["u"]}),
    "observation_matrix": ("wide.csv", {}),
    "pulses": ("pulses.csv", {}),
}
"""Each stored model's recording, and how it is read."""

BY_HAND = "fit lorenz.csv --latent 6 --gated 2 --updates 1500 --steps 20 --tau 4 --calibration 10"
INTERRUPTED = {
    "forced": BY_HAND,
    "searched": "fit lorenz.csv --method evidence --calibration 0",
    "guarded": "finetune forced.npz lorenz.csv --steps 20",
    "saem": "finetune forced.npz lorenz.csv --method saem-full --steps 6",
}
"""The commands that left the folders in checkpoints/."""

COMMANDS = (
    "inspect driven.csv --inputs u",
    "fit lorenz.csv --latent 6 --gated 1 --updates 50 --steps 20 --calibration 2 --out new.npz",
    "finetune forced.npz lorenz.csv --method calibrate --steps 2 --out tuned.npz",
    "evidence forced.npz lorenz.csv --window 20 --windows 2 --particles 2 --repeats 2",
    "curvature forced.npz lorenz.csv --window 20 --windows 2 --paths 3 --particles 2 --probes 1",
    "evaluate factors.npz lorenz.csv --steps 600 --starts 2",
    "report factors.npz lorenz.csv --out page.html",
    "generate factors.npz --steps 10 --out run.csv",
    "forecast factors.npz lorenz.csv --horizon 3 --members 5 --out next.npz",
    "smooth factors.npz lorenz.csv --out smooth.csv",
    "regions factors.npz --steps 500",
    "lyapunov short.csv",
    "export forced.npz --out forced.pt",
    "import forced.pt --gated 2 --out imported.npz",
    "init study",
)


def outputs(name):
    """What a stored model says of its recording, over steps too few for rounding to grow."""
    file, reading = READING[name]
    model, frame = palrnn.load_model(f"{name}.npz"), pd.read_csv(file)
    past = palrnn.read(frame[:200], **reading)
    inputs = frame[["u"]].to_numpy()[:10] if reading else None
    smoothed = palrnn.smooth(model, past)
    evidence = palrnn.evidence(model, past, window=50, particles=64, repeats=8)
    return {
        "generate": palrnn.generate(model, 10, state=np.load("states.npz")[name], inputs=inputs),
        "smooth_mean": smoothed.mean[::10],
        "smooth_sd": smoothed.sd[::10],
        "evidence": np.array([evidence.log_evidence_per_step, evidence.standard_error]),
    }


def results():
    """What each function of the API returns."""
    small = {"window": 20, "windows": 2, "particles": 2}
    forced, factors = ("forced.npz", "lorenz.csv"), ("factors.npz", "lorenz.csv")
    return {
        "read": palrnn.read("driven.csv", inputs=["u"]),
        "load_model": palrnn.load_model("inputs.npz"),
        "fit": palrnn.fit("lorenz.csv", latent=6, gated=1, updates=50, steps=20, calibration=2),
        "finetune": palrnn.finetune(*forced, method="calibrate", steps=2),
        "evidence": palrnn.evidence(*forced, **small, repeats=2),
        "curvature": palrnn.curvature(*forced, **small, paths=3, probes=1),
        "curvature_matrices": palrnn.curvature_matrices(*forced, **small, paths=3),
        "evaluate": palrnn.evaluate(*factors, steps=600, starts=2),
        "forecast": palrnn.forecast(*factors, horizon=3, members=5),
        "smooth": palrnn.smooth(*factors),
        "regions": palrnn.regions("factors.npz", steps=500),
        "lyapunov": palrnn.lyapunov("short.csv"),
    }
