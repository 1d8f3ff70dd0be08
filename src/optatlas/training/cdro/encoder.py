"""An encoder with a classification head, as a backbone and as a policy over labels."""

import contextlib
import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from optatlas.core.errors import InputError, listing, require
from optatlas.core.seeds import derive_seed
from optatlas.training.cdro.backbone import Backbone, Tokens
from optatlas.training.cdro.examples import Example
from optatlas.training.cdro.policy import Item, Policy
from optatlas.training.cdro.task import LONGEST_TOKEN, Task, default_template
from optatlas.training.pretrained import checked_config, read_network, read_tokenizer, unloadable

_KINDS = 2**24  # a token holds its id below this, and which text it belongs to above


def is_encoder(config: dict[str, Any]) -> bool:
    """Whether a model reads a text from both sides, and writes none."""
    names = require("transformers.models.auto.modeling_auto", "hub")
    kind = str(config.get("model_type"))
    return (
        kind in names.MODEL_FOR_MASKED_LM_MAPPING_NAMES
        and kind in names.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES
        and not (config.get("is_decoder") or config.get("is_encoder_decoder"))
    )


def _is_head(net: Any, name: str) -> bool:
    return not name.startswith(f"{net.base_model_prefix}.") or ".pooler." in name


def read_encoder(folder: Path, where: str) -> tuple[Any, Any]:
    """An encoder in float32, with its classification head if it has one, and its tokenizer."""
    transformers = require("transformers", "hub")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    checked_config(folder, where, transformers)
    try:
        tokenizer = read_tokenizer(folder, transformers)
        with torch.random.fork_rng([]):  # a missing pooler is drawn alike in every job
            torch.default_generator.manual_seed(0)
            net, found = read_network(folder, transformers.AutoModelForSequenceClassification)
    except Exception as error:  # each part of a damaged folder fails in its own way
        raise unloadable(where, error, "a classifier") from None
    if missing := [key for key in found["missing_keys"] if not _is_head(net, key)]:
        raise InputError(f"{where} has no weights for {min(missing)}; save the whole model")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(f"{where} has no tokenizer; save one in its folder")
    vars(net.config).pop("auto_map", None)
    with contextlib.suppress(ValueError):
        net.set_attn_implementation("sdpa")
    return net.base_model if found["missing_keys"] else net, tokenizer


def _head_labels(net: Any) -> list[str]:
    if not any("ForSequenceClassification" in kind.__name__ for kind in type(net).__mro__):
        return []
    return [str(net.config.id2label[i]) for i in range(net.config.num_labels)]


def _has_names(named: Sequence[str]) -> bool:
    return any(name not in (f"LABEL_{i}", str(i)) for i, name in enumerate(named))


def _outputs(named: Sequence[str], task: Task) -> list[int] | None:
    """The head's output for each label, if it has just these, by name or by number."""
    known = {name.casefold(): i for i, name in enumerate(named)}
    # Words of the user's that differ from the head's own names speak against a match by number.
    numbered = not _has_names(named) or list(task.words) == list(task.words.values())
    numbers = {str(i): i for i in range(len(named) * numbered)}
    for names, keys in ((known, task.words), (known, task.words.values()), (numbers, task.words)):
        if sorted(folded := [key.casefold() for key in keys]) == sorted(names):
            return [names[key] for key in folded]
    return None


def _with_new_head(net: Any, labels: Sequence[str], seed: int) -> Any:
    config = copy.deepcopy(net.config)
    config.id2label = dict(enumerate(labels))
    config.label2id = {label: i for i, label in enumerate(labels)}
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(derive_seed(seed, "head"))
        new = require("transformers", "hub").AutoModelForSequenceClassification.from_config(config)
    new.base_model.load_state_dict(net.base_model.state_dict(), strict=False)
    return new.to(net.device)


class Encoder(Backbone):
    """A sequence classifier of transformers. A head for other labels is replaced.

    Attributes:
        outputs: The head's output for each of the task's labels.
        replaced: The labels of a head that was replaced.
    """

    net: Any

    def __init__(self, net: Any, tokenizer: Any, task: Task, seed: int = 0) -> None:
        if task.free:
            raise InputError(
                "model: an encoder gives labels, not free answers; set answers=labels, or choose "
                "a causal language model"
            )
        named = _head_labels(net)
        outputs = _outputs(named, task)
        self.replaced = [] if outputs else named
        self.outputs = outputs or list(range(len(task.words)))
        read = [(key, named[i]) for key, i in zip(task.words, outputs or (), strict=False)]
        self._guessed = [
            f"{key} as {name}"
            for key, name in read
            if _has_names(named)
            and name.casefold() not in (key.casefold(), task.words[key].casefold())
        ]
        if len(tokenizer) > net.config.vocab_size:
            raise InputError(
                "tokenizer: has more tokens than the model knows; give the model's own"
            )
        tokenizer.truncation_side = "right"  # where long texts are cut before they are tokenised
        net = net if outputs else _with_new_head(net, list(task.words), seed)
        net.config.problem_type = "single_label_classification"  # a pipeline then takes a softmax
        # RoBERTa's table of positions has two entries that no token uses.
        positions = getattr(net.config, "max_position_embeddings", 514) - 2
        head = [module for module in net.modules() if isinstance(module, nn.Linear)][-1]
        super().__init__(net, head, positions, tokenizer.pad_token_id or 0)
        self.tokenizer = tokenizer
        self.always = [weight for name, weight in net.named_parameters() if _is_head(net, name)]
        self._has_kinds = "token_type_ids" in tokenizer.model_input_names

    @property
    def warnings(self) -> list[str]:
        """What a user should know of the head."""
        if self._guessed:
            return [
                f"The labels are matched to the model's head by number: {listing(self._guessed)}. "
                "If that is wrong, map them to its names with the key labels."
            ]
        if not self.replaced:
            return []
        return [
            f"The model's head is for other labels ({listing(self.replaced)}), so a new one is "
            "trained. To keep it, map your labels to its own with the key labels."
        ]

    def pack(self, texts: Sequence[str], most: int) -> Tokens:
        """One text or a pair, cut to ``most`` tokens. No token is 0, which stands for padding."""
        found = self.tokenizer(*texts, truncation=True, max_length=most, return_token_type_ids=True)
        pairs = zip(found["input_ids"], found["token_type_ids"], strict=True)
        return tuple(1 + token + _KINDS * kind for token, kind in pairs)

    def encode(self, text: str, *, special: bool = True) -> Tokens:
        """One text, always with its special tokens."""
        return self.pack([text], self.context)

    def decode(self, tokens: Sequence[int]) -> str:
        """What the model reads, with the marks between the texts."""
        return self.tokenizer.decode([(token - 1) % _KINDS for token in tokens])

    def _inputs(self, tokens: Tensor) -> dict[str, Tensor]:
        real, packed = tokens > 0, (tokens - 1).clamp(min=0)
        ids = torch.where(real, packed % _KINDS, self.end)
        kinds = {"token_type_ids": packed // _KINDS} if self._has_kinds else {}
        return {"input_ids": ids, "attention_mask": real.long(), **kinds}

    def hidden(self, tokens: Tensor) -> Tensor:
        """The encoder's output."""
        return self.net.base_model(**self._inputs(tokens))[0]

    def logits(self, tokens: Tensor, at: Tensor, among: Tensor | None = None) -> Tensor:
        """[sequences, labels], in the task's order."""
        return self.net(**self._inputs(tokens)).logits[:, self.outputs]

    def save(self, folder: Path) -> None:
        """The model and its tokenizer."""
        self.net.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)


class Classifier(Policy):
    """pi(label | texts) from a classification head.

    The model reads the first text, with any others as its pair; or the task's own template.
    """

    backbone: Encoder

    def __init__(self, backbone: Encoder, task: Task) -> None:
        self.backbone, self.task, self.labels = backbone, task, list(task.words)
        self.current, self.continuations, self._prompts, self._rows = ([], []), {}, {}, [()]
        self.templated = task.template != default_template(task.fields, task.label)
        paired = len(task.fields) > 1 and not self.templated
        marks = backbone.tokenizer.num_special_tokens_to_add(paired)
        self._most = min(task.max_tokens + marks, backbone.context)
        self.room = self._most - marks

    def prompt(self, texts: tuple[str, ...]) -> tuple[str, Tokens]:
        """What the model reads, and its tokens."""
        if texts not in self._prompts:
            first, *rest = (text[: self.room * LONGEST_TOKEN] for text in texts)
            parts = [first, " ".join(rest)] if rest else [first]
            if self.templated:
                parts = [self.task.prompt([first, *rest])]
            tokens = self.backbone.pack(parts, self._most)
            self._prompts[texts] = self.backbone.decode(tokens), tokens
        return self._prompts[texts]

    def item(self, example: Example) -> Item:
        """Tokenise an example."""
        return Item(self.prompt(example.texts)[1], (), example.label)

    def label_log_probs(self, prompts: Sequence[Tokens]) -> Tensor:
        """log pi: [prompts, labels]."""
        return self._logits(prompts, [1] * len(prompts)).log_softmax(1)

    def save(self, folder: Path) -> None:
        """With the limit on tokens, so that a pipeline's ``truncation=True`` cuts as we do."""
        self.backbone.save(folder)
        cutting = copy.deepcopy(self.backbone.tokenizer)
        cutting.model_max_length = self._most
        cutting.save_pretrained(folder)
