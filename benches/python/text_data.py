"""Two real data sets whose queries are unlike their rows, both made from WordNet (Princeton)."""

import os
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]

DEFINITIONS = 100_000
TEXTS_PER_BATCH = 64
# The shape of distilgpt2.
LAYERS, HEADS = 6, 12
TOKENS_PER_PASSAGE = 128


def wordnet() -> list[tuple[str, str]]:
    """Each sense's first word and its definition, in a fixed random order."""
    senses = []
    for part in "noun", "verb", "adj", "adv":
        for line in Path(os.environ["WORDNET"], f"data.{part}").read_text().splitlines():
            if not line.startswith(" "):
                fields, gloss = line.split(" | ", 1)
                word = re.sub(r"\(.*\)", "", fields.split()[4]).replace("_", " ")
                senses.append((word, gloss.split('; "')[0].strip()))
    return [senses[at] for at in np.random.default_rng(3).permutation(len(senses))]


def tokenised(model: str, texts: list[str]) -> list[list[int]]:
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
    tokenizer.padding = None
    compiled = tokenizer.compile()
    return [list(compiled.encode(text).ids) for text in texts]


def embed(texts: list[str]) -> Matrix:
    """The mean of all-MiniLM-L6-v2's last states (Apache-2.0), from its quantised ONNX copy."""
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession, SessionOptions

    name, options = "Xenova/all-MiniLM-L6-v2", SessionOptions()
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", "0"))
    model = InferenceSession(hf_hub_download(name, "onnx/model_quantized.onnx"), options)
    tokens = tokenised(name, texts)

    # Texts of one length go together, so that none is padded.
    vectors, lengths = np.empty((len(texts), 384), np.float32), np.array([*map(len, tokens)])
    for length in np.unique(lengths):
        alike = np.flatnonzero(lengths == length)
        for batch in np.array_split(alike, -(-len(alike) // TEXTS_PER_BATCH)):
            ids = np.array([tokens[at] for at in batch], np.int64)
            inputs = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            vectors[batch] = model.run(None, inputs)[0].mean(axis=1)
    return vectors


def words(queries: int) -> tuple[Matrix, Matrix]:
    """The rows are definitions, and the queries bare words."""
    senses = wordnet()[:DEFINITIONS]
    return embed([text for _, text in senses]), embed([word for word, _ in senses[:queries]])


def last_states(weights: dict[str, Matrix], tokens: list[int]) -> Matrix:
    """GPT-2's last hidden state at each token."""

    def affine(x: Matrix, name: str) -> Matrix:
        return np.asarray(x @ weights[f"{name}.weight"] + weights[f"{name}.bias"])

    def normalised(x: Matrix, name: str) -> Matrix:
        x = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5)
        return np.asarray(x * weights[f"{name}.weight"] + weights[f"{name}.bias"])

    count = len(tokens)
    x = weights["wte.weight"][tokens] + weights["wpe.weight"][:count]
    future = np.triu(np.full((count, count), -np.inf, np.float32), 1)
    for layer in (f"h.{number}" for number in range(LAYERS)):
        mixed = affine(normalised(x, f"{layer}.ln_1"), f"{layer}.attn.c_attn")
        query, key, value = mixed.reshape(count, 3, HEADS, -1).transpose(1, 2, 0, 3)
        scores = query @ key.transpose(0, 2, 1) / key.shape[2] ** 0.5 + future
        shares = np.exp(scores - scores.max(axis=2, keepdims=True))
        attended = shares / shares.sum(axis=2, keepdims=True) @ value
        x = x + affine(attended.transpose(1, 0, 2).reshape(count, -1), f"{layer}.attn.c_proj")
        wide = affine(normalised(x, f"{layer}.ln_2"), f"{layer}.mlp.c_fc")
        gelu = 0.5 * wide * (1 + np.tanh(0.7978846 * (wide + 0.044715 * wide * wide * wide)))
        x = x + affine(gelu, f"{layer}.mlp.c_proj")
    return normalised(x, "ln_f")


def logits(queries: int) -> tuple[Matrix, Matrix]:
    """The rows are distilgpt2's token table (Apache-2.0), and the queries its last states."""
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    name = "distilbert/distilgpt2"
    stored = load_file(hf_hub_download(name, "model.safetensors"))
    weights = {key.removeprefix("transformer."): value for key, value in stored.items()}
    text = " ".join(f"{word}: {definition}." for word, definition in wordnet()[:queries])
    tokens = tokenised(name, [text])[0]
    starts = range(0, queries, TOKENS_PER_PASSAGE)
    states = [last_states(weights, tokens[at : at + TOKENS_PER_PASSAGE]) for at in starts]
    return weights["wte.weight"], np.concatenate(states)[:queries].astype(np.float32)
