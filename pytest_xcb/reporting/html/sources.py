"""A scan's findings on the page: a table by file and function, and each source with its findings in place."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from pytest_xcb.reporting import wording
from pytest_xcb.reporting.findings import TITLES, Finding, Kind, accept_command, findings_of
from pytest_xcb.reporting.groups import split_by
from pytest_xcb.reporting.html import parts
from pytest_xcb.reporting.html.tags import Content, Html, tag
from pytest_xcb.reporting.model import MutantEntry
from pytest_xcb.reporting.wording import Tone, count

_CONTEXT_LINES = 4
_SHORTEST_FOLD = 4
_TONES: dict[Kind, Tone] = {"lost": "bad", "unchecked": "bad", "unrun": "warn"}


class Sources:
    """The two views of one scan's mutants. `texts` is empty for a joined report, which has no receipts."""

    def __init__(self, mutants: Sequence[MutantEntry], texts: Mapping[str, str]) -> None:
        self._texts, findings = texts, findings_of(mutants)
        self._kinds = [kind for kind in TITLES if kind != "lost" or any(f.kind == kind for f in findings)]
        self._findings = split_by(findings, lambda finding: finding.shown.path)
        by_path = split_by(mutants, lambda mutant: mutant.path)
        self._mutants = {path: by_path[path] for path in (*self._findings, *by_path)}
        self._anchors = {finding.id: f"{finding.shown.run}-{n}" for n, finding in enumerate(findings)}

    def overview(self) -> Html:
        head = ("File and function", *(TITLES[kind] for kind in self._kinds), "Mutants caught")
        bodies = (tag("tbody", self._rows(path)) for path in self._mutants)
        return tag(
            "div.scroll.overview",
            tag("table", tag("thead", tag("tr", (tag("th", name) for name in head))), bodies),
        )

    def _rows(self, path: str) -> Iterator[Html]:
        """The file, then its functions with findings, the most important first, and then the rest as one."""
        findings = self._findings.get(path, [])
        yield self._row("tr.file", tag("code", path), findings, self._mutants[path])
        mutants = split_by(
            self._mutants[path], lambda m: m.function if m.unrun_function is None else m.unrun_function
        )
        for function, found in split_by(findings, lambda finding: finding.function).items():
            link = tag("a", tag("code", found[0].scope), href=f"#{self._anchors[found[0].id]}")
            yield self._row("tr", link, found, mutants.pop(function))
        if findings and mutants:
            names = wording.some((name or "module level" for name in mutants), 4)
            yield self._row("tr.quiet", names, [], [mutant for rest in mutants.values() for mutant in rest])

    def _row(
        self, selector: str, name: Content, findings: Sequence[Finding], mutants: Sequence[MutantEntry]
    ) -> Html:
        kinds = Counter(finding.kind for finding in findings)
        caught = sum(mutant.outcome == "caught" for mutant in mutants)
        missed = sum(mutant.outcome != "caught" and mutant.in_ratio for mutant in mutants)
        cells = (
            parts.pill(f"{kinds[kind]:,}", _TONES[kind]) if kinds[kind] else None for kind in self._kinds
        )
        share = f"{caught:,} / {caught + missed:,}", parts.bar([(caught, "good"), (missed, "bad")])
        return tag(selector, tag("th", name), (tag("td", cell) for cell in cells), tag("td.share", share))

    def listings(self) -> Iterator[Html]:
        for path, mutants in self._mutants.items():
            findings = self._findings.get(path, [])
            if findings or path in self._texts:
                summary = tag("code", path), tag("span.note", count(len(findings), "finding"))
                body = tag("div.source", self._listing(self._texts.get(path, ""), findings, mutants))
                yield parts.fold(summary, body, is_open=bool(findings))

    def _listing(
        self, text: str, findings: Sequence[Finding], mutants: Sequence[MutantEntry]
    ) -> Iterator[Content]:
        at_line = split_by(findings, lambda finding: finding.line)
        if not text:
            yield (self._note(finding) for line in sorted(at_line) for finding in at_line[line])
            return
        tones: dict[int, str] = {mutant.line: "good" for mutant in mutants if mutant.outcome == "caught"}
        tones |= {mutant.line: _TONES[finding.kind] for finding in findings for mutant in finding.mutants}
        near = {
            m.line + step
            for f in findings
            for m in f.mutants
            for step in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)
        }
        lines = enumerate(text.removesuffix("\n").split("\n"), 1)
        for is_near, stretch in groupby(lines, lambda line: not findings or line[0] in near):
            shown = [
                (
                    tag(f"pre.line.{tones.get(n, 'bare')}", code, data_line=n),
                    map(self._note, at_line.get(n, ())),
                )
                for n, code in stretch
            ]
            is_short = is_near or len(shown) < _SHORTEST_FOLD
            yield shown if is_short else tag("details.gap", tag("summary", count(len(shown), "line")), shown)

    def _note(self, finding: Finding) -> Html:
        first, examples = finding.shown, finding.examples
        others = [mutant for mutant in finding.mutants if mutant not in examples]
        body = [] if finding.is_function else [parts.edit(mutant.patch) for mutant in examples]
        more = [] if finding.is_function else [parts.edit(other.patch) for other in others]
        commands = (tag("pre.command", command) for command in (first.reproduce, accept_command(finding)))
        label = f"{count(len(more), 'more survivor')}, and commands" if more else "Commands"
        advice = tag("span.note", "advice: outside the change") if finding.is_advice else None
        return tag(
            f"div.finding.{_TONES[finding.kind]}",
            tag("p", tag("b", finding.title), " ", finding.summary, advice),
            body,
            parts.fold(label, more, commands),
            id=self._anchors[finding.id],
            data_line=finding.line,
        )
