"""A matched value at each stage, as inert excerpts. A secret stays masked in all that it became."""

from dataclasses import dataclass
from urllib.parse import unquote_plus

from wafsim.analysis.excerpts import Excerpt, Masking
from wafsim.model.display import MASK, printable
from wafsim.model.outcome import MAX_NAME_BYTES, Hit
from wafsim.model.rule_trace import ValueTrace

_CONTEXT = 60
_LONGEST = 160
_HIDDEN = Excerpt("", MASK, "", masked=True)


@dataclass(frozen=True, slots=True)
class StepView:
    """`result` is None where the transformation left the value as it was."""

    transformation: str
    result: str | None


@dataclass(frozen=True, slots=True)
class ValueView:
    """`value` and `size` are before any transformation; a run's own record lacks both, and
    `steps`. Where `has_span` is false, the operator judged the value as a whole.
    """

    variable: str
    value: str | None
    size: int | None
    steps: list[StepView]
    match: Excerpt
    has_span: bool


def holds_secret(masking: Masking, variable: bytes, value: bytes) -> bool:
    return masking.hides(variable) or masking.has_secret_field(value)


def view_of_trace(trace: ValueTrace, masking: Masking, is_tainted: bool) -> ValueView:
    """`is_tainted` says that the value may have been copied from a secret."""
    name, original = trace.variable, trace.original
    is_hidden = is_tainted or masking.hides(name)
    # A transformation can take apart the syntax by which a secret field is recognised.
    is_mixed = masking.has_secret_field(original)

    def shown(form: bytes) -> str:
        if form and (is_hidden or (is_mixed and form != original)):
            return MASK
        at = _place_in(form, trace)
        part = masking.excerpt(name, form, (at, at), _CONTEXT if at else _LONGEST)
        return part.before + part.after

    forms = [original, *(form for _, form in trace.steps)]
    if trace.tested and is_hidden:
        match = _HIDDEN
    elif is_mixed and trace.tested != original:
        match = _public_part(trace.tested, trace.span, original, masking)
    else:
        match = masking.excerpt(name, trace.tested, trace.span, _CONTEXT, _LONGEST)
    return ValueView(
        _name(name, masking),
        shown(original),
        len(original),
        [
            StepView(step, None if form == earlier else shown(form))
            for (step, form), earlier in zip(trace.steps, forms, strict=False)
        ],
        match,
        trace.span is not None,
    )


def view_of_hit(hit: Hit, masking: Masking, source: bytes | None, is_tainted: bool) -> ValueView:
    """`source` is the text that the value was taken out of, if that may have held others."""
    if hit.value and is_tainted:
        match = _HIDDEN
    elif source is not None and masking.has_secret_field(source):
        match = _public_part(hit.value, hit.span, source, masking)
    else:
        match = masking.excerpt(hit.variable, hit.value, hit.span, _CONTEXT, _LONGEST)
    return ValueView(_name(hit.variable, masking), None, None, [], match, hit.span is not None)


def _name(variable: bytes, masking: Masking) -> str:
    return masking.name(variable[:MAX_NAME_BYTES]) + "..." * (len(variable) > MAX_NAME_BYTES)


def _place_in(form: bytes, trace: ValueTrace) -> int:
    """About where the match is, in a form of the value. A short one is shown from its start."""
    if trace.span is None or len(form) <= _LONGEST:
        return 0
    start, end = trace.span
    guess = start * len(form) // max(len(trace.tested), 1)
    wanted, lowered = trace.tested[start:end][:_CONTEXT].lower(), form.lower()
    places = (lowered.find(wanted, guess), lowered.rfind(wanted, 0, guess + len(wanted)))
    return min((at for at in places if at >= 0), key=lambda at: abs(at - guess), default=guess)


def _public_part(
    value: bytes, span: tuple[int, int] | None, source: bytes, masking: Masking
) -> Excerpt:
    """The matched bytes alone, and only if they also stand outside the secrets of `source`."""
    start, end = span or (0, len(value))
    matched = printable(value[start:end][:_LONGEST])
    public = masking.excerpt(b"", source, longest=len(source)).matched.lower()
    if matched.lower() not in public and matched.lower() not in unquote_plus(public).lower():
        return _HIDDEN
    is_cut = min(end, start + _LONGEST) < len(value)
    return Excerpt("..." * (start > 0), matched, "..." * is_cut, masked=True)
