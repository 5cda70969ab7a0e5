"""`python -m pointcam` and `torchrun -m pointcam` are the `pointcam` command."""

from .cli import app

app(prog_name="pointcam")
