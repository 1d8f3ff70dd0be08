"""A corpus as tokens: written once to disk in three splits, then memory-mapped."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from optatlas.core.errors import InputError, require
from optatlas.core.files import atomic, read_json, write_json
from optatlas.formats.documents import MAX_FILE_BYTES, builtin_documents, find_files, read_documents
from optatlas.formats.text import chunks, suffix

SPLITS = ("train", "validation", "test")
TOKEN_SUFFIXES = (".bin", ".u16")
BLOCK, PERIOD = 4096, 20
_HELD = {"validation": 9, "test": 19}
_CARD = "corpus.json"
_TOKENISED_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Corpus:
    """Three read-only arrays of tokens."""

    train: np.ndarray
    """[tokens] to train on."""
    validation: np.ndarray
    """[tokens] to choose settings on."""
    test: np.ndarray
    """[tokens] for the reported loss."""
    vocabulary: int
    """The number of kinds of token."""
    tokenizer: str | None
    """``bytes``, the name of a Hugging Face tokenizer, or None for a file of tokens."""
    bytes_per_token: float | None
    """The mean over the text; None for a file of tokens."""
    sha256: str
    """A hash of the tokens."""


def open_corpus(folder: Path | str) -> Corpus:
    """Map what :func:`prepare_corpus` wrote.

    Args:
        folder: The folder that it wrote to.

    Returns:
        The three splits, which stay on disk.
    """
    card = read_json(Path(folder, _CARD))
    dtype = card.pop("dtype")
    card |= {name: np.memmap(Path(folder, f"{name}.bin"), dtype, "r") for name in SPLITS}
    return Corpus(**card)


def prepare_corpus(
    source: Path | str | None,
    folder: Path | str,
    *,
    context: int = 64,
    field: str | None = None,
    include: str = "**/*",
    tokenizer: str | None = None,
    validation: Path | str | None = None,
    test: Path | str | None = None,
) -> Corpus:
    """Tokenise a corpus into ``folder``, holding only a few megabytes at a time.

    Of every 20 blocks of 4096 tokens, one is for validation and one for the test. A corpus of
    fewer blocks is cut into 20 smaller ones.

    Args:
        source: A file, folder or glob; None is the built-in corpus. Files that end in ``.bin``
            or ``.u16`` hold little-endian uint16 tokens.
        folder: Where the tokens go.
        context: The length of a training window; every split must hold two.
        field: The JSON key or the column that holds the text.
        include: The pattern that a folder's files must match.
        tokenizer: A Hugging Face tokenizer; by default tokens are bytes.
        validation: Text to validate on, in place of that slice.
        test: Likewise.

    Returns:
        The three splits, mapped from ``folder``.
    """
    reader = TokenReader(field, include, tokenizer)
    given = {name: path for name, path in (("validation", validation), ("test", test)) if path}
    held = {name: index for name, index in _HELD.items() if name not in given}
    sizes, digest = dict.fromkeys(SPLITS, 0), hashlib.sha256()
    with ExitStack() as stack:
        partial = {
            name: stack.enter_context(atomic(Path(folder, f"{name}.bin"))) for name in SPLITS
        }
        streams = {name: stack.enter_context(path.open("wb")) for name, path in partial.items()}

        def write(name: str, tokens: np.ndarray) -> None:
            streams[name].write(tokens.data)
            digest.update(tokens.data)
            sizes[name] += len(tokens)

        for name, tokens in _dealt(reader.read(source), held):
            write(name, tokens)
        for name, path in given.items():
            for tokens in reader.read(path):
                write(name, tokens)
        if sizes[name := min(SPLITS, key=sizes.__getitem__)] < (least := 2 * (context + 1)):
            found, needed = (
                (sizes[name], least) if name in given else (reader.tokens, PERIOD * least)
            )
            raise InputError(
                f"{given.get(name, source)}: has {found:,} tokens, too few for windows of "
                f"{context}; bring at least {needed:,}, or lower context"
            )
    card = {
        "dtype": reader.dtype,
        "vocabulary": reader.vocabulary,
        "tokenizer": tokenizer or (None if reader.pretokenised else "bytes"),
        "bytes_per_token": None if reader.pretokenised else reader.bytes / reader.tokens,
        "sha256": digest.hexdigest(),
    }
    write_json(Path(folder, _CARD), card)
    return open_corpus(folder)


def _dealt(pieces: Iterable[np.ndarray], held: Mapping[str, int]) -> Iterator[tuple[str, Any]]:
    """Cut a stream into blocks, and name the split of each."""
    names = {index: name for name, index in held.items()}
    waiting: list[np.ndarray] = []
    count = dealt = 0
    for piece in pieces:
        waiting.append(piece)
        if (count := count + len(piece)) >= BLOCK * PERIOD:
            tokens = np.concatenate(waiting)
            whole = count - count % (BLOCK * PERIOD)
            for index, block in enumerate(tokens[:whole].reshape(-1, BLOCK)):
                yield names.get(index % PERIOD, "train"), block
            waiting, count, dealt = [tokens[whole:]], count - whole, dealt + whole
    if count:
        tokens = np.concatenate(waiting)
        blocks = (
            np.split(tokens, range(BLOCK, count, BLOCK))
            if dealt
            else np.array_split(tokens, PERIOD)
        )
        yield from ((names.get(index, "train"), block) for index, block in enumerate(blocks))


class TokenReader:
    """Turns sources into arrays of tokens, and counts what it has read."""

    def __init__(self, field: str | None, include: str, tokenizer: str | None) -> None:
        self.field, self.include = field, include
        self.tokenizer = _load_tokenizer(tokenizer) if tokenizer else None
        self.vocabulary = len(self.tokenizer) if self.tokenizer else 256
        self.dtype = "u1" if not tokenizer else "<u2" if self.vocabulary <= 1 << 16 else "<u4"
        self.pretokenised: bool | None = None
        self.bytes = self.tokens = 0

    def read(self, source: Path | str | None) -> Iterator[np.ndarray]:
        """Yield the tokens of a file, folder or glob; None is the built-in corpus."""
        files = [] if source is None else find_files(source, self.include)
        kinds = {suffix(file) in TOKEN_SUFFIXES for file in files} or {False}
        if len(kinds | {self.pretokenised} - {None}) > 1:
            raise InputError(f"{source}: text and token files are mixed; use one kind, by include")
        self.pretokenised = kinds.pop()
        if self.pretokenised:
            pieces = self._stored(files)
        else:
            pieces = self._encoded(
                read_documents(files, self.field) if files else builtin_documents()
            )
        for tokens in pieces:
            self.tokens += len(tokens)
            yield tokens

    def _stored(self, files: list[Path]) -> Iterator[np.ndarray]:
        self.dtype = "<u2"
        for file in files:
            for data in chunks(file, MAX_FILE_BYTES):
                if len(data) % 2:
                    raise InputError(f"{file}: has an odd size, so it is not uint16 tokens")
                tokens = np.frombuffer(data, self.dtype)
                self.vocabulary = max(self.vocabulary, int(tokens.max()) + 1)
                yield tokens

    def _encoded(self, pieces: Iterable[str]) -> Iterator[np.ndarray]:
        for piece in pieces:
            data = piece.encode(errors="replace")
            self.bytes += len(data)
            if self.tokenizer is None:
                yield np.frombuffer(data, self.dtype)
                continue
            text = data.decode()  # without lone surrogates, which tokenizers refuse
            for start in range(0, len(text), _TOKENISED_AT_ONCE):
                part = text[start : start + _TOKENISED_AT_ONCE]
                ids = self.tokenizer(part, add_special_tokens=False, verbose=False)["input_ids"]
                yield np.array(ids, self.dtype)


def _load_tokenizer(name: str) -> Any:
    transformers = require("transformers", "hub")
    try:
        return transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise InputError(f"tokenizer: cannot load '{name}'; give a hub name or a folder") from error
