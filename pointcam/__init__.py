"""Learn 3D shapes without labels.

Each public name is imported on first use, so that `import pointcam` is instant.
"""

__version__ = "0.1.0"

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .core.errors import InputError as InputError
    from .core.errors import JobError as JobError
    from .core.shape import Shape as Shape
    from .data.dataset import Dataset as Dataset
    from .data.loading import load_dataset as load_dataset
    from .data.places import procedural_scenes as procedural_scenes
    from .data.procedural import procedural_dataset as procedural_dataset
    from .data.scenes import load_scenes as load_scenes
    from .formats.files import read as read
    from .formats.files import write as write
    from .models.model import Model as Model
    from .models.model import load as load
    from .surfaces.aligning import align as align
    from .surfaces.cleaning import clean as clean
    from .surfaces.normals import normals as normals
    from .surfaces.reconstructing import reconstruct as reconstruct
    from .tasks.ablate import ablate as ablate
    from .tasks.demo import demo as demo
    from .tasks.duplicates import duplicates as duplicates
    from .tasks.embed import embed as embed
    from .tasks.embedder import Embedder as Embedder
    from .tasks.export import export as export
    from .tasks.fewshot import fewshot as fewshot
    from .tasks.finetune import finetune as finetune
    from .tasks.index import load_index as load_index
    from .tasks.info import info as info
    from .tasks.predict import predict as predict
    from .tasks.pretrain import pretrain as pretrain
    from .tasks.probe import probe as probe
    from .tasks.reproduce import reproduce as reproduce
    from .tasks.search import search as search
    from .tasks.show import explore_masks as explore_masks
    from .tasks.show import show as show

_MODULES = {
    "Dataset": "data.dataset",
    "Embedder": "tasks.embedder",
    "InputError": "core.errors",
    "JobError": "core.errors",
    "Model": "models.model",
    "Shape": "core.shape",
    "ablate": "tasks.ablate",
    "align": "surfaces.aligning",
    "clean": "surfaces.cleaning",
    "demo": "tasks.demo",
    "duplicates": "tasks.duplicates",
    "embed": "tasks.embed",
    "explore_masks": "tasks.show",
    "export": "tasks.export",
    "fewshot": "tasks.fewshot",
    "finetune": "tasks.finetune",
    "info": "tasks.info",
    "load": "models.model",
    "load_dataset": "data.loading",
    "load_index": "tasks.index",
    "load_scenes": "data.scenes",
    "normals": "surfaces.normals",
    "predict": "tasks.predict",
    "pretrain": "tasks.pretrain",
    "probe": "tasks.probe",
    "procedural_dataset": "data.procedural",
    "procedural_scenes": "data.places",
    "read": "formats.files",
    "reconstruct": "surfaces.reconstructing",
    "reproduce": "tasks.reproduce",
    "search": "tasks.search",
    "show": "tasks.show",
    "write": "formats.files",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'pointcam' has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
