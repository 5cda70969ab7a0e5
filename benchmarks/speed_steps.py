"""Training steps. Run as a script, it times one kind of step in a process of its own."""

import copy
import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from timeit import timeit

import torch
from measuring import ROOT, Missing, compared, needed, python, race

from pointcam.core.memory import reusing_memory
from pointcam.data.batches import shuffled_batches
from pointcam.data.preprocessing import Preprocessing
from pointcam.data.procedural import procedural_dataset
from pointcam.networks.encoder import Encoder
from pointcam.networks.linear import native_bfloat16
from pointcam.objectives.pointcam import PointCAM
from pointcam.objectives.views import Crops
from pointcam.tasks.presets import PRESETS
from pointcam.training.loop import Stepper
from pointcam.training.plan import Plan

PRECISIONS = ["float32", *["bfloat16"] * native_bfloat16()]


def stepper_of(preset, plan, batch_size, **changes):
    torch.manual_seed(0)
    method, pool = replace(preset.method, **changes), preset.method.views.pool
    samples = procedural_dataset(batch_size, points=pool).samples
    held = {"device": plan.device} if plan.device == "cuda" else {}
    source = shuffled_batches(samples, Preprocessing(pool), batch_size, 0, **held)
    return Stepper(PointCAM(Encoder(preset.backbone), method), source, plan)


def cpu_stepper(name, precision, masks="all"):
    preset, plan = PRESETS[name], Plan(steps=100, device="cpu", precision=precision)
    if name == "paper":
        crops = {"global_crops": Crops(2, 64, 25, 25), "local_crops": Crops(8, 64, 12, 12)}
        views = replace(preset.method.views, **crops)
        return stepper_of(preset, plan, 8, views=views, one_mask=masks == "one")
    return stepper_of(preset, plan, preset.batch_size)


def cpu_step(name, *options):
    stepper, count = cpu_stepper(name, *options), 1 if name == "paper" else 10
    with reusing_memory():
        some = race({"steps": lambda: [stepper(step, 0.1) for step in range(count)]}, rounds=3)
    return {"seconds": some["steps"] / count}


def medians(jobs, turns=3):
    runs = [{name: job() for name, job in jobs.items()} for _ in range(turns)]
    return {
        name: {key: statistics.median(r[name][key] for r in runs) for key in ("seconds", "peak_gb")}
        for name in jobs
    }


def ours(*arguments):
    return lambda: python(__file__, "cpu", *arguments)


def paper_steps(precision):
    script = needed("baseline/plain_pointcam.py"), "step", "--batch", 8, "--repeats", 2
    found = medians(
        {
            "plain": lambda: python(*script, *["--bf16"] * (precision == "bfloat16")),
            "`paper`": ours("paper", precision),
            "`paper`, `--one-mask`": ours("paper", precision, "one"),
        }
    )
    baseline = found.pop("plain")
    name = f"the plain form, {baseline['peak_gb']:.1f} GB"
    for what, row in found.items():
        yield what, row | compared(row["seconds"], name, baseline["seconds"])


def steps(folder):
    """Training steps in float32, against the plain form."""
    yield from paper_steps("float32")
    jobs = {f"`{name}`": ours(name, "float32") for name in ("tiny", "small")}
    yield from medians(jobs, turns=1).items()


def bfloat16(folder):
    """The same with both sides in bfloat16, on a CPU that has it natively."""
    if not native_bfloat16():
        raise Missing("This CPU has no native bfloat16.")
    yield from paper_steps("bfloat16")


def take_turns(*options):
    """For each line of input, print the mean time of four steps."""
    stepper = cpu_stepper(*options)
    with reusing_memory():
        for _ in sys.stdin:
            stepper(0, 0.1)
            print(timeit(lambda: stepper(1, 0.1), number=4) / 4, flush=True)


def against(commit, folder):
    """The step of `tiny`, against the package at another commit. Short turns share the noise."""
    archive = subprocess.check_output(["git", "archive", commit, "pointcam"], cwd=ROOT)
    subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}

    def turn(side):
        print(file=side.stdin, flush=True)
        return float(side.stdout.readline())

    for precision in PRECISIONS:
        start = partial(subprocess.Popen, [sys.executable, __file__, "turns", "tiny", precision])
        with (
            start(**pipes) as new,
            start(**pipes, env=os.environ | {"PYTHONPATH": str(folder)}) as old,
        ):
            turns = [(turn(new), turn(old)) for _ in range(21)][1:]
        now, then = map(statistics.median, zip(*turns, strict=True))
        yield f"`tiny`, {precision}", compared(now, commit, then)


def flat_gradient(stepper, views):
    with torch.random.fork_rng():
        torch.manual_seed(0)
        gradients = stepper.gradients(views, 0.5)[2]
    stepper.objective.zero_grad()
    return torch.cat([gradient.flatten() for gradient in gradients]).double().cpu()


def cosine_to_cpu(stepper):
    """Compare the gradient on four shapes with the CPU's in float32, with no random layers."""
    from pointcam.devices.fusing import fusing

    stepper.objective.eval()
    plan = Plan(steps=1, device="cpu", precision="float32")
    twin = Stepper(copy.deepcopy(stepper.objective).cpu(), stepper.source, plan)
    twin.objective.eval()
    batch = stepper.source(0).take(slice(4)).to("cpu")
    views = twin.objective.views(batch, torch.Generator().manual_seed(0))
    with fusing(stepper.fuses):
        found = flat_gradient(stepper, views._make(p._make(x.cuda() for x in p) for p in views))
    return float(torch.cosine_similarity(found, flat_gradient(twin, views), dim=0))


def gpu_step(name, masks="all"):
    preset, start = PRESETS[name], time.perf_counter()
    plan = Plan(preset.steps, preset.minutes, device="cuda", precision="bfloat16")
    one_mask = preset.method.one_mask or masks == "one"
    stepper = stepper_of(preset, plan, preset.batch_size, one_mask=one_mask)
    ends = []
    for first in (0, 100):
        for step in range(first, first + 100):
            stepper(step, step / 2000)
            if step % 10 == 9:
                torch.cuda.synchronize()
        ends.append(time.perf_counter())
    row = {"seconds": (ends[1] - ends[0]) / 100, "cold_seconds": ends[0] - start}
    row["card_gb"] = torch.cuda.max_memory_allocated() / 1e9
    return row | ({} if one_mask else {"cosine": cosine_to_cpu(stepper)})


def gpu(folder):
    """Steps on a GPU, and its gradient against the CPU's."""
    if not torch.cuda.is_available():
        raise Missing("There is no CUDA GPU.")
    script = needed("baseline/plain_pointcam.py"), "step", "--batch", 128, "--repeats", 20
    plain = python(*script, "--bf16", "--device", "cuda")["seconds"]
    for what, line in {"`paper`": ["paper"], "`paper`, `--one-mask`": ["paper", "one"]}.items():
        run = python(__file__, "gpu", *line)
        count = PRESETS["paper"].steps
        minutes = (run["cold_seconds"] + (count - 100) * run["seconds"]) / 60
        note = f"{count:,} steps project to {minutes:.0f} minutes"
        if "cosine" in run:
            assert run["cosine"] > 0.99, f"The GPU's gradient is not the CPU's: {run['cosine']}."
            note += f". Cosine {run['cosine']:.4f}"
        row = {"cold_seconds": run["cold_seconds"], "peak_gb": run["card_gb"], "note": note}
        yield what, compared(run["seconds"], "the plain form", plain) | row
    run = python(__file__, "gpu", "tiny")
    yield "`tiny`", {k: run[k] for k in ("seconds", "cold_seconds")} | {"peak_gb": run["card_gb"]}


if __name__ == "__main__":
    job = {"cpu": cpu_step, "gpu": gpu_step, "turns": take_turns}[sys.argv[1]]
    if result := job(*sys.argv[2:]):
        print(json.dumps(result))
