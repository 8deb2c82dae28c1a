"""What a reviewer is told."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from verdictd.protocol.review import Gate, ReviewJob
from verdictd.protocol.verdict import FORM


def _quoted(text: str) -> str:
    """Every line of it is marked as someone else's, so none can pass for an instruction or a verdict."""
    return "\n".join(f"> {line}" for line in text.splitlines()) or "> (empty)"


_templates = Environment(loader=PackageLoader(__package__, "."), undefined=StrictUndefined, trim_blocks=True)
_templates.filters["quoted"] = _quoted


def write_brief(job: ReviewJob, gate: Gate, diff: str) -> str:
    return _templates.get_template("brief.md").render(job=job, gate=gate, diff=diff, form=FORM)
