"""A study's keys, from the strings under its settings."""

from manual.markdown import table
from optatlas.pipeline.describe import key_tables
from optatlas.pipeline.study import Study


def page(study: Study) -> str:
    methods = [[f"`{name}`", method.label] for name, method in study.methods.items()]
    parts = [
        f"# Keys of `{study.name}`\n",
        f"These are the keys of [{study.title}](../studies/{study.name}.md). `optatlas list "
        f"{study.name}` prints them too, and `make docs` writes this page from the code.\n",
        "## Methods\n",
        table(["Name", "Method"], methods),
    ]
    for heading, keys in key_tables(study).items():
        rows = [[f"`{key.name}`", f"`{key.default}`", key.meaning] for key in keys]
        parts += [f"## {heading}\n", table(["Key", "Default", "Meaning"], rows)]
    return "\n".join(parts)
