"""What must hold on the server for a generated rule set to do what its original does."""

from wafsim.model.display import printable
from wafsim.workflows.optimizing.compiler.flow import Flow
from wafsim.workflows.optimizing.original import Original

_ENGINES = {
    "v3": "The engine is libmodsecurity 3. For Apache's module, generate it with --dialect v2.",
    "v2": "The engine is Apache's module. For libmodsecurity 3, generate it without --dialect.",
}
_ALONE = (
    "No other rule is loaded with it, also not for one host or location. A plugin, an exclusion or "
    "a setting belongs in the original, where the compiler sees it."
)
_SETTINGS_APART = (
    "The engine's settings, such as modsecurity.conf, are loaded before it. They set no TX "
    "variable, and remove no rule."
)
_SHOWN = 60


def assumptions_of(original: Original) -> list[str]:
    program = original.program
    sentences = [_ENGINES[program.dialect.name], _ALONE]
    sentences += [_SETTINGS_APART] * (not program.has_directive("SecRuleEngine"))
    if (level := original.options.paranoia) is not None:
        sentences.append(f"The paranoia level is {level}, whatever the original sets.")
    return sentences


def settings_of(original: Original) -> dict[str, str]:
    """The variables that are the same for every request, and decide a rule."""
    values = Flow(original.program).constants.settings()
    return {f"tx.{key}": printable(value[:_SHOWN]) for key, value in values.items()}
