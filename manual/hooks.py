"""The site's pages that are not files: the README as its front, and the Python reference."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).resolve().parents[1]


def reference() -> dict[str, list[str]]:
    """The public names, which ``python.md`` lists, by the package that holds them."""
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    found: dict[str, list[str]] = {}
    for module, names in re.findall(r"^\| `([\w.]+)` \| (.*?) \| .* \|$", page, re.M):
        package = module.rpartition(".")[0]
        found.setdefault(f"optatlas.{package}".rstrip("."), []).extend(
            f"optatlas.{module}.{name}" for name in re.findall(r"`(\w+)`", names)
        )
    return dict(sorted(found.items()))


def on_config(config: MkDocsConfig) -> None:
    def pages(folder: str) -> list[dict[str, str]]:
        files = sorted(ROOT.glob(f"docs/{folder}/*.md"))
        return [{file.stem: f"{folder}/{file.name}"} for file in files]

    made = {folder.capitalize(): pages(folder) for folder in ("studies", "keys", "results")}
    made["Reference"] = [{package: f"reference/{package}.md"} for package in reference()]
    for section in config["nav"]:
        for title in section.keys() & made.keys() if isinstance(section, dict) else ():
            section[title] += made[title]


def on_files(files: Files, config: MkDocsConfig) -> None:
    readme = (ROOT / "README.md").read_text(encoding="utf-8").replace("](docs/", "](")
    files.append(File.generated(config, "index.md", content=readme))
    for package, names in reference().items():
        content = f"# `{package}`\n\n" + "".join(f"::: {name}\n\n" for name in names)
        files.append(File.generated(config, f"reference/{package}.md", content=content))
