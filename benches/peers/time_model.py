"""As `time-model`, in Python. Usage: time_model.py eager|exported MODEL.pt2 INPUTS.safetensors."""

import importlib
import sys
import time
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file


def load(how: str, archive: Path) -> Any:
    if how == "exported":
        if archive.stem in ("minilm", "distilgpt2"):
            # Python cannot load these archives without the classes of their outputs.
            importlib.import_module("transformers.modeling_outputs")
        return torch.export.load(archive).module()
    if archive.stem == "mlp":
        return torch.nn.Sequential(torch.nn.Linear(8, 32), torch.nn.ReLU(), torch.nn.Linear(32, 4))
    sys.path.append(str(Path(__file__).parents[2] / "scripts"))
    from export_models import pretrained

    return pretrained(archive.stem)


model, inputs = load(sys.argv[1], Path(sys.argv[2])), load_file(sys.argv[3])
# The MLP was exported with a positional input, and the others with keywords.
args, keywords = ([*inputs.values()], {}) if "input" in inputs else ([], inputs)
with torch.inference_mode():
    for line in sys.stdin:
        start = time.perf_counter_ns()
        for _ in range(int(line)):
            model(*args, **keywords)
        print(time.perf_counter_ns() - start, flush=True)
