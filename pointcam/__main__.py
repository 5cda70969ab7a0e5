"""`python -m pointcam` and `torchrun -m pointcam` are the `pointcam` command."""

from .cli import main

main()
