"""The ``optatlas`` command."""

import argparse
import importlib.metadata
import io
import logging
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from optatlas.core.errors import OUT_OF_MEMORY, InputError, explain_os_error, is_out_of_memory
from optatlas.core.startup import Terminated, collect_less, interrupt_on_signals
from optatlas.pipeline.applying import apply_case
from optatlas.pipeline.compose import compose, parse_assignments, parse_sweeps
from optatlas.pipeline.describe import describe_input, describe_studies, describe_study
from optatlas.pipeline.driver import drive
from optatlas.pipeline.layout import ERROR_MARK, WORKFLOW
from optatlas.pipeline.session import CARRY_ON
from optatlas.pipeline.study import load_study


def _run(args: argparse.Namespace) -> int:
    config = compose(
        args.dir,
        args.studies,
        size=args.size,
        inputs=args.input,
        name=args.name,
        assignments=args.set,
        file=args.config,
        sweep=parse_sweeps(args.sweep),
    )
    return drive(config, args.dir, args.snakemake)


def _apply(args: argparse.Namespace) -> int:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("optatlas").setLevel(logging.INFO)
    print(apply_case(args.case, args.input, args.out, parse_assignments(args.set)))
    return 0


def _compare(args: argparse.Namespace) -> int:
    from optatlas.comparing import compare  # it loads pandas and seaborn

    print(compare(args.results, args.out, metric=args.metric))
    return 0


def _cite(args: argparse.Namespace) -> int:
    print("\n".join(load_study(study).citation for study in args.studies), end="")
    return 0


def _list(args: argparse.Namespace) -> int:
    print(describe_study(load_study(args.study)) if args.study else describe_studies())
    return 0


def _inspect(args: argparse.Namespace) -> int:
    print(describe_input(load_study(args.study), args.input, parse_assignments(args.set)))
    return 0


def _init(args: argparse.Namespace) -> int:
    config = args.dir / "config.yaml"
    if config.exists():
        raise InputError(f"{config} already exists; edit it, or choose another folder")
    args.dir.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(WORKFLOW / "config" / "config.yaml", config)
    if not (args.dir / "examples").exists():
        shutil.copytree(WORKFLOW / "config" / "examples", args.dir / "examples")
    print(f"Wrote {config} and examples/. In that folder, run: optatlas run --config config.yaml")
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="optatlas", description="Run recent optimisation methods, beside strong baselines."
    )
    parser.add_argument(
        "--version", action="version", version=importlib.metadata.version("optatlas")
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    run = commands.add_parser(
        "run",
        help="run benchmarks, or a study on your files",
        epilog="Arguments after -- go to Snakemake, as in: optatlas run -- --dry-run",
    )
    run.add_argument("studies", nargs="*", metavar="STUDY", help="default: all of them")
    run.add_argument("--size", help="smoke, quick (default), standard or paper")
    run.add_argument("--input", action="append", default=[], metavar="FILE", help="makes one case")
    run.add_argument("--name", help="the case's name (default: the input's), or a benchmark's")
    run.add_argument(
        "--sweep",
        action="append",
        default=[],
        metavar="KEY=[A, B]",
        help="run each value; several of these run each combination",
    )
    run.add_argument("--config", type=Path, metavar="FILE", help="a YAML config")
    run.add_argument("--dir", type=Path, default=Path(), help="the working folder; default: here")
    run.set_defaults(command=_run)

    apply = commands.add_parser("apply", help="use a saved menu, model or map on new input")
    apply.add_argument("case", type=Path, metavar="CASE_DIR", help="results/cases/STUDY/NAME")
    apply.add_argument("input", type=Path, metavar="INPUT")
    apply.add_argument("--out", type=Path, required=True, metavar="FILE")
    apply.set_defaults(command=_apply)

    inspect = commands.add_parser("inspect", help="show how a file would be read; runs nothing")
    inspect.add_argument("study", metavar="STUDY")
    inspect.add_argument("input", metavar="FILE")
    inspect.set_defaults(command=_inspect)

    for command in (run, apply, inspect):
        command.add_argument(
            "--set",
            action="append",
            default=[],
            metavar="KEY=VALUE",
            help="see: optatlas list STUDY",
        )

    compare = commands.add_parser("compare", help="set results of one study against the first")
    compare.add_argument("results", nargs="+", type=Path, metavar="DIR", help="results' folders")
    compare.add_argument("--out", type=Path, required=True, metavar="DIR")
    compare.add_argument("--metric", help="default: what the study ranks its methods by")
    compare.set_defaults(command=_compare)

    cite = commands.add_parser("cite", help="print the BibTeX entry of a study's paper")
    cite.add_argument("studies", nargs="+", metavar="STUDY")
    cite.set_defaults(command=_cite)

    listing = commands.add_parser("list", help="the studies, or one study's keys and defaults")
    listing.add_argument("study", nargs="?", metavar="STUDY")
    listing.set_defaults(command=_list)

    init = commands.add_parser("init", help="make a working folder with a commented config")
    init.add_argument("dir", type=Path, metavar="DIR")
    init.set_defaults(command=_init)
    return parser


def run_command(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    split = arguments.index("--") if "--" in arguments else len(arguments)
    args = _parser().parse_args(arguments[:split])
    args.snakemake = arguments[split + 1 :]
    try:
        code: int = args.command(args)
    except BrokenPipeError:  # as in: optatlas list | head
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (InputError, OSError) as error:
        print(ERROR_MARK + explain_os_error(error), file=sys.stderr)
        return 1
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        print(ERROR_MARK + OUT_OF_MEMORY, file=sys.stderr)
        return 1
    except KeyboardInterrupt as stop:
        print(CARRY_ON, file=sys.stderr)
        return 143 if isinstance(stop, Terminated) else 130
    return code


def main() -> NoReturn:
    """The console entry point."""
    collect_less()
    interrupt_on_signals()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run_command(sys.argv[1:]))
