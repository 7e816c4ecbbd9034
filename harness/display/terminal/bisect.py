"""What `lab bisect` prints. Progress goes to standard error, and the culprit to standard output."""

import click

from retrobench.harness.analysis.bisect import AnswersDiffer, Culprit, Ends, Fact, FirstNewAnswer, Tried
from retrobench.harness.analysis.comparison import Comparison
from retrobench.harness.analysis.state import UNCOMPARED
from retrobench.harness.display.formatting import amounts, describe_edit, how_much
from retrobench.harness.system.git import short


def show_fact(fact: Fact) -> None:
    match fact:
        case Ends(good, bad, change) if change.verdict == "wrong":
            was = "runs" if change.old.text("answer") in UNCOMPARED else "is right"
            click.echo(f"{short(good)} {was} and {short(bad)} fails: {change.new.text('status')}.", err=True)
        case Ends(good, bad, change):
            click.echo(f"From {short(good)} to {short(bad)} {_slowdown(change)}", err=True)
        case AnswersDiffer(good, bad):
            click.echo(f"From {short(good)} to {short(bad)} the reference's answer changed.", err=True)
        case FirstNewAnswer(about):
            click.echo(f"The first commit with a new answer is {about}")
        case Tried(title, judgement):
            click.echo(f"{title}: {judgement}", err=True)
        case Culprit(about, failure, _) if failure and failure.status == "ok":
            click.echo(f"The first bad commit is {about}\n\nThere it gives the wrong output, unchecked.")
        case Culprit(about, failure, _) if failure:
            click.echo(f"The first bad commit is {about}\n\nThere, {failure.status}: {failure.detail}")
        case Culprit(about, _, slowdown):
            click.echo(f"The first slow commit is {about}")
            if slowdown:
                click.echo(f"\nWith it {_slowdown(slowdown)}")


def _slowdown(change: Comparison) -> str:
    if not (change.measure and change.ratio):
        return f"the speed cannot be compared. {change.why}"
    before, after = amounts(change.before, change.after, change.measure)
    unit, timing = change.new.text("unit") or "op", change.new.text("timing")
    text = (
        f"each {unit} went from {before} to {after} ({timing}), {how_much(change.ratio)}: {change.verdict}."
    )
    return " ".join([text, *map(describe_edit, change.edits)])
