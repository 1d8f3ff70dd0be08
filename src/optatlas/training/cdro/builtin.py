"""The built-in model on word tokens. Its folder is a LLaMA checkpoint, written with no extra."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn import functional

from optatlas.core.checkpoints import Loop
from optatlas.core.errors import damage_reported
from optatlas.core.seeds import derive_seed
from optatlas.training.cdro.backbone import Backbone, Tokens, padded
from optatlas.training.model import NORM_EPSILON, ROTARY_BASE, LanguageModel
from optatlas.training.settings import ModelSize

SIZE = ModelSize(width=32, blocks=2)
MARK, CONTEXT, MAX_WORDS = "optatlas_builtin", 2048, 8000
SPECIAL = UNKNOWN, END = "<unk>", "<eos>"
_WORD = r"\w+|[^\w\s]"
_LLAMA = {
    "embedding": "model.embed_tokens",
    "blocks": "model.layers",
    "norm": "model.norm",
    "head": "lm_head",
    "norm1": "input_layernorm",
    "norm2": "post_attention_layernorm",
    **{name: f"self_attn.{name}_proj" for name in "qkvo"},
    **{name: f"mlp.{name}_proj" for name in ("gate", "up", "down")},
}


def _words(text: str) -> list[str]:
    return re.findall("|".join([*SPECIAL, _WORD]), text.lower())


def _llama_name(name: str) -> str:
    return ".".join(_LLAMA.get(part, part) for part in name.split("."))


class Builtin(Backbone):
    """:class:`~optatlas.training.model.LanguageModel` with a list of words as its tokenizer."""

    net: LanguageModel

    def __init__(self, words: Sequence[str], seed: int = 0) -> None:
        self.words, self._ids = list(words), {word: i for i, word in enumerate(words)}
        net = LanguageModel(SIZE, len(words), seed)
        super().__init__(net, net.head, CONTEXT, self._ids[END])
        self.matrices = {_llama_name(name): module for name, module in self.matrices.items()}

    @classmethod
    def for_texts(
        cls, texts: Iterable[str], needed: Iterable[str] = (), seed: int = 0
    ) -> "Builtin":
        """A fresh model that knows the commonest words of ``texts``, and all those ``needed``."""
        counts = Counter(word for text in texts for word in _words(text))
        common = sorted(word for word, _ in counts.most_common(MAX_WORDS))
        words = [*SPECIAL, ".", *_words(" ".join(needed)), *common]
        return cls(list(dict.fromkeys(words)), seed)

    def encode(self, text: str, *, special: bool = True) -> Tokens:
        """Lower-case words and marks."""
        return tuple(self._ids.get(word, 0) for word in _words(text))

    def decode(self, tokens: Sequence[int]) -> str:
        """The words, with spaces between."""
        return " ".join(self.words[token] for token in tokens if token >= len(SPECIAL))

    def hidden(self, tokens: Tensor) -> Tensor:
        """The last norm's output."""
        x = self.net.embedding(tokens)
        for block in self.net.blocks.values():
            x = block(x)
        return self.net.norm(x)

    def pretrain(self, sequences: Sequence[Tokens], steps: int, seed: int = 0) -> None:
        """Train as a language model, on batches of 32."""
        optimizer = torch.optim.AdamW(self.net.parameters(), 3e-3, weight_decay=0, fused=True)
        rng = np.random.default_rng(derive_seed(seed, "pretraining"))
        loop = Loop(steps, "pretraining", net=self.net, optimizer=optimizer, rng=rng)
        for _ in loop:
            batch = [sequences[i] for i in rng.integers(len(sequences), size=32)]
            tokens = padded(batch, self.device)
            real = padded([(1,) * len(sequence) for sequence in batch], self.device)[:, 1:] > 0
            logits = self.head(self.hidden(tokens[:, :-1])[real])
            (loss := functional.cross_entropy(logits, tokens[:, 1:][real])).backward()
            loop.report(loss=loss.item())
            torch.nn.utils.clip_grad_norm_(self.net.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()

    def save(self, folder: Path) -> None:
        """Write the weights, the config and the tokenizer in the layout of transformers."""
        width, blocks, heads, hidden = SIZE.figures
        config = {
            "architectures": ["LlamaForCausalLM"],
            "model_type": "llama",
            "hidden_size": width,
            "intermediate_size": hidden,
            "num_hidden_layers": blocks,
            "num_attention_heads": heads,
            "vocab_size": len(self.words),
            "max_position_embeddings": CONTEXT,
            "rms_norm_eps": NORM_EPSILON,
            "rope_theta": ROTARY_BASE,
            "tie_word_embeddings": False,
            "bos_token_id": None,
            "eos_token_id": self.end,
        }
        flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
        tokenizer = {
            "version": "1.0",
            "added_tokens": [
                {"id": i, "content": word, "special": True, **flags}
                for i, word in enumerate(SPECIAL)
            ],
            "normalizer": {"type": "Lowercase"},
            "pre_tokenizer": {
                "type": "Split",
                "pattern": {"Regex": r"[\p{L}\p{N}_]+|\S"},
                "behavior": "Removed",
                "invert": True,
            },
            "model": {"type": "WordLevel", "vocab": self._ids, "unk_token": UNKNOWN},
        }
        about = {"tokenizer_class": "PreTrainedTokenizerFast", "unk_token": UNKNOWN}
        about |= {"eos_token": END, "pad_token": END}
        files = {"config": config, "tokenizer": tokenizer, "tokenizer_config": about}
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in {**files, MARK: {"format": 1}}.items():
            (folder / f"{name}.json").write_text(json.dumps(content, indent=1))
        weights = {_llama_name(name): value.cpu() for name, value in self.net.state_dict().items()}
        (folder / "model.safetensors").write_bytes(save(weights, {"format": "pt"}))

    @classmethod
    def load(cls, folder: Path) -> "Builtin":
        """Read what :meth:`save` wrote."""
        with damage_reported(folder, "the model's files are damaged", "run the case again"):
            ids = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]
            made, weights = cls(sorted(ids, key=ids.get)), load_file(folder / "model.safetensors")
            made.net.load_state_dict({k: weights[_llama_name(k)] for k in made.net.state_dict()})
        return made
