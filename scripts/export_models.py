"""Exports three pretrained models, with eager PyTorch's results at sizes that they were not exported with.

Usage: export_models.py FOLDER [resnet18|minilm|distilgpt2...]. It needs torch, timm and transformers.
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from torch.export import Dim

HUB_NAMES = {
    "resnet18": "timm/resnet18.a1_in1k",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "distilgpt2": "distilbert/distilgpt2",
}
SENTENCES = [
    "How do I bake bread?",
    "The train leaves at noon.",
    "Knead the dough, then put it in the oven.",
    "Cats nap.",
]


def pretrained(name: str) -> Any:
    if name == "resnet18":
        import timm

        return timm.create_model(f"hf-hub:{HUB_NAMES[name]}", pretrained=True).eval()
    import transformers

    if name == "minilm":
        return transformers.AutoModel.from_pretrained(HUB_NAMES[name]).eval()
    return transformers.AutoModelForCausalLM.from_pretrained(HUB_NAMES[name], use_cache=False).eval()


def inputs(name: str, batch: int, length: int) -> dict[str, torch.Tensor]:
    if name == "resnet18":
        return {"x": torch.randn(batch, 3, 7 * length, 7 * length)}
    mask = torch.ones(batch, length, dtype=torch.int64)
    mask[1:, -3:] = 0
    return {"input_ids": torch.randint(1000, 20000, (batch, length)), "attention_mask": mask}


def export(name: str, folder: Path) -> None:
    model, example = pretrained(name), inputs(name, 2, 16)
    batch, length = Dim("batch", max=1024), Dim("length", max=512)
    sizes = {0: batch, 2: Dim.AUTO, 3: Dim.AUTO} if name == "resnet18" else {0: batch, 1: length}
    program = torch.export.export(model, (), example, dynamic_shapes=dict.fromkeys(example, sizes))
    torch.export.save(program, folder / f"{name}.pt2")
    # torch 2.16 fails to decompose GPT-2's attention.
    if name != "distilgpt2":
        torch.export.save(program.run_decompositions(), folder / f"{name}.decomposed.pt2")
    for label, given in {"one": inputs(name, 1, 32), "three": inputs(name, 3, 21)}.items():
        with torch.no_grad():
            result = model(**given)
        save_file(given, folder / f"{name}.{label}.inputs.safetensors")
        named = {"output": result} if isinstance(result, torch.Tensor) else dict(result)
        save_file(named, folder / f"{name}.{label}.outputs.safetensors")
    if name == "minilm":
        record_similarity(model, folder)


def record_similarity(model: Any, folder: Path) -> None:
    """Saves the tokenizer, and how like the first sentence each of the others is."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(HUB_NAMES["minilm"])
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    with torch.no_grad():
        means = [model(**tokenizer(text, return_tensors="pt")).last_hidden_state.mean(1) for text in SENTENCES]
    scores = [torch.cosine_similarity(means[0], mean).item() for mean in means]
    (folder / "similarity.json").write_text(json.dumps(list(zip(SENTENCES, scores, strict=True))))


if __name__ == "__main__":
    torch.manual_seed(0)
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    for each in sys.argv[2:] or HUB_NAMES:
        export(each, Path(sys.argv[1]))
