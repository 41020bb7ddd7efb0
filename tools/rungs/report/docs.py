"""Keeps the figures of the README and the docs equal to the results. See docs/manual.md."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from rungs.errors import BadInputError
from rungs.options import parse_pattern
from rungs.report import figures, pictures
from rungs.report.grouping import ladders
from rungs.report.inputs import Inputs
from rungs.report.measurements import Measurement, measurements_of
from rungs.report.standings import headline_table, standings, standings_table
from rungs.results.read import read_text
from rungs.results.sheet import Sheet
from rungs.tables import Code, Table, markdown_text, to_markdown

OPENING = re.compile(r"^<!-- figures: (.*?) -->\n", re.M)
CLOSING = re.compile(r"^<!-- /figures -->", re.M)
HEADLINE = {
    "FP32 matmul, cubes": ("square", "matmul/f32/auto"),
    "FP32 matmul, awkward data": ("data", "matmul/f32/auto"),
    "FP32 matmul, DeepBench's shapes": ("deepbench", "matmul/f32/auto"),
    "BF16 matmul, DeepBench's shapes": ("deepbench", "matmul/bf16/auto"),
    "FP64 matmul": ("f64", "matmul/f64/auto"),
    "FP32 attention": ("attention_peers", "attention/f32/auto"),
    "whole FP32 models in PyTorch": ("models", "model/f32/rungs"),
}
WHOLE_MODEL = re.compile(r"_(inference|training)$")  # the file also holds loops of one product
MOST_LINKS = 2


def ladder_blocks(measurements: list[Measurement]) -> list[str]:
    tables = {
        f"{ladder} at {problem}": figures.ladder_table(rungs)
        for (ladder, _), problems in ladders(measurements).items()
        for problem, rungs in problems.items()
    }
    return titled(tables)


def titled(tables: dict[str, Table]) -> list[str]:
    return [f"{markdown_text(Code(title))}:\n\n{to_markdown(one)}" for title, one in tables.items()]


RUN_BLOCKS: dict[str, Callable[[list[Measurement]], list[str]]] = {
    "ladder": ladder_blocks,
    "ratios": lambda chosen: [to_markdown(figures.ratios_table(chosen))],
    "accuracy": lambda chosen: [to_markdown(figures.accuracy_table(chosen))],
    "programs": lambda chosen: [to_markdown(figures.programs_table(chosen))],
    "energy": lambda chosen: [to_markdown(figures.energy_table(chosen))],
}
SHEET_BLOCKS: dict[str, Callable[[Sheet], list[str]]] = {
    "explain": lambda sheet: titled(figures.counter_tables(sheet)),
    "table": lambda sheet: [to_markdown(figures.plain_table(sheet))],
}
KINDS = ["headline", "pictures", "output", *RUN_BLOCKS, *SHEET_BLOCKS]


@dataclass
class Update:
    stale: dict[Path, str] = field(default_factory=dict)  # what each such file should hold
    unfilled: list[str] = field(default_factory=list)  # markers that no result matches


class Filler:
    def __init__(self, inputs: Inputs, root: Path) -> None:
        sources = [Path(one.source) for one in inputs.runs] + [
            Path(s.source) for s in inputs.sheets
        ]
        self.files = {path.stem: path for path in sources}
        if len(self.files) < len(sources):
            raise BadInputError("the docs show one card: give the files of one folder of results/")
        self.suites = {
            Path(run.source).stem: list(measurements_of(run))
            for run in inputs.runs
            if not run.profiled
        }
        self.sheets = {Path(sheet.source).stem: sheet for sheet in inputs.sheets}
        self.root = root
        self.update = Update()

    def fill(self, page: Path) -> None:
        text = read_text(page)
        pieces, position = [], 0
        for opening in OPENING.finditer(text):
            where = f"{page}:{text.count(chr(10), 0, opening.start()) + 1}"
            closing = CLOSING.search(text, opening.end())
            if not closing or OPENING.search(text, opening.end(), closing.start()):
                raise BadInputError(f"{where}: this marker has no <!-- /figures --> of its own")
            kind, *words = opening[1].split() or [""]
            if kind not in KINDS:
                raise BadInputError(f"{where}: {kind!r} is none of {', '.join(KINDS)}")
            blocks = self.blocks(page, kind, words)
            if not blocks:
                self.update.unfilled.append(f"{where}: no results for `{opening[1]}`")
            pieces += [text[position : opening.end()], *(f"\n{block}\n" for block in blocks)]
            pieces.append("\n" if blocks else "")
            position = closing.start()
        filled = "".join(pieces) + text[position:]
        if filled != text:
            self.update.stale[page] = filled

    def blocks(self, page: Path, kind: str, words: list[str]) -> list[str]:
        if kind == "pictures":
            return self.pictures(page)
        if kind == "headline":
            return self.headline(page, words)
        stem, pattern = "".join(words[:1]), parse_pattern(" ".join(words[1:]))
        if kind in SHEET_BLOCKS and stem in self.sheets:
            sheet = self.sheets[stem].rows_named(pattern)
            if devices := sheet.text("device").tolist():
                return [*SHEET_BLOCKS[kind](sheet), self.credit(page, devices, [stem])]
        run = self.suites.get(stem, [])
        chosen = [one for one in run if pattern.search(one.name) and one.status != "skipped"]
        if kind == "output" and (timed := [one for one in chosen if one.timed]):
            return [f"```text\n{figures.printed_ladder(timed)}\n```"]
        if kind in RUN_BLOCKS and chosen:
            devices = [one.device for one in chosen]
            return [*RUN_BLOCKS[kind](chosen), self.credit(page, devices, [stem])]
        return []

    def headline(self, page: Path, stems: list[str]) -> list[str]:
        """Of no suite in particular, the few rows that a reader should see first."""
        if stems:
            chosen = [s for s in self.suites if s in stems or stems == ["all"]]
            rows = standings({stem: self.suites[stem] for stem in chosen})
            table = standings_table(rows)
        else:
            models = [m for m in self.suites.get("models", []) if WHOLE_MODEL.search(m.name)]
            found = standings(self.suites | {"models": models})
            known = {(one.suite, one.rung): one for one in found}
            first = {words: known[key] for words, key in HEADLINE.items() if key in known}
            rows, table = list(first.values()), headline_table(first)
        if not rows:
            return []
        devices = [one.measurements[0].device for one in rows]
        suites = list(dict.fromkeys(one.suite for one in rows))
        return [to_markdown(table), f"Within 3% is a tie. {self.credit(page, devices, suites)}"]

    def credit(self, page: Path, devices: list[str], stems: list[str]) -> str:
        cards = " and ".join(map(markdown_text, filter(None, dict.fromkeys(devices))))
        files = [self.files[stem] for stem in stems]
        linked = files if len(files) <= MOST_LINKS else [files[0].parent]
        links = ", ".join(f"[{path.name}]({link(page, path)})" for path in linked)
        return f"Measured on {cards}: {links}." if cards else f"From {links}."

    def pictures(self, page: Path) -> list[str]:
        picture = pictures.ladder_picture(*(self.suites.get(s, []) for s in ("ladder", "square")))
        if not picture:
            return []
        path = self.root / "docs" / "pictures" / picture.file
        drawn = pictures.labels_in(read_text(path)) if path.exists() else None
        if drawn != pictures.labels_in(picture.svg):
            self.update.stale[path] = picture.svg
        return [f"![{picture.description}]({link(page, path)})"]


def link(page: Path, target: Path) -> str:
    return Path(os.path.relpath(target, page.parent)).as_posix()


def plan_update(inputs: Inputs, root: Path) -> Update:
    filler = Filler(inputs, root)
    for page in [root / "README.md", *sorted((root / "docs").rglob("*.md"))]:
        filler.fill(page)
    return filler.update
