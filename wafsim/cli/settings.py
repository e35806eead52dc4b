"""`--config`: fills in the options that the command line leaves out from a settings file.

A key is an option's name, and takes what the option takes.
"""

import os
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from wafsim.cli.options import INPUT, OUTPUT
from wafsim.model.errors import WafsimError

if TYPE_CHECKING:
    from wafsim.cli.settings_file import Setting
    from wafsim.workflows.gate.git_baseline import SettingsSource

# A file is found without being named, so it must not lift a protection.
_ONLY_AS_FLAGS = ("lua-allow-ffi", "show-secrets", "config", "no-config")
# Traffic on the command line replaces all of the file's, with its labels.
_TRAFFIC = ("traffic", "benign", "attack")
_NAME_RULES = ("rules", "lua_init", "lua_map")


def settings_options(command: Callable[..., int]) -> Callable[..., int]:
    """The command gets `settings`: the file that named its rules, or None."""

    @click.option(
        "--config",
        type=INPUT,
        metavar="FILE",
        help="Settings. Default: the nearest wafsim.toml, or [tool.wafsim] of pyproject.toml.",
    )
    @click.option("--no-config", is_flag=True, help="Read no settings file.")
    @wraps(command)
    def with_settings(config: str | None, no_config: bool, **arguments: Any) -> int:
        from wafsim.cli.settings_file import find_settings, read_settings
        from wafsim.runs.outputs import check_outputs

        if config is not None and no_config:
            raise click.UsageError("--config cannot go with --no-config.")
        context = click.get_current_context()
        name = context.command.name or ""
        settings = (
            [] if no_config else read_settings(config, name) if config else find_settings(name)
        )
        if not config:
            _refuse_connections(settings)
        values = _values(settings, context)
        arguments |= values
        outputs = [
            arguments[each.name or ""] for each in context.command.params if each.type is OUTPUT
        ]
        check_outputs([*filter(None, outputs)], [Path(each.position.file) for each in settings[:1]])
        return command(settings=_source(settings, values, context), **arguments)

    return with_settings


def _refuse_connections(settings: list["Setting"]) -> None:
    """A cluster gets the traffic and can run code here, and so can some kinds of URL."""
    from wafsim.model.urls import local_path

    for setting in settings:
        items = setting.value if isinstance(setting.value, list) else [setting.value]
        has_url = setting.key in _TRAFFIC and any(local_path(str(each)) is None for each in items)
        if has_url or setting.key == "scheduler":
            cause = (
                f"a {'URL' if has_url else 'scheduler'} works only in a file that --config names"
            )
            raise WafsimError(cause, setting.position)


def _source(
    settings: list["Setting"], values: dict[str, Any], context: click.Context
) -> "SettingsSource | None":
    from wafsim.workflows.gate.git_baseline import SettingsSource

    if "rules" not in values:
        return None
    file = settings[0].position.file
    return SettingsSource(Path(file), partial(_former_values, file, context))


def _former_values(file: str, context: click.Context, version: Path) -> dict[str, Any]:
    """What another `version` of the file says of the rules, as if it stood in the file's place."""
    from dataclasses import replace

    from wafsim.cli.settings_file import read_settings

    settings = [
        replace(each, position=replace(each.position, file=file))
        for each in read_settings(str(version), context.command.name or "")
        if each.key.replace("-", "_") in _NAME_RULES
    ]
    values = _values(settings, context)
    unset = {name: () for name in _NAME_RULES if not context.params[name]}
    return unset | values if values.get("rules") else {}


def _values(settings: list["Setting"], context: click.Context) -> dict[str, Any]:
    from difflib import get_close_matches

    parameters = {each.opts[0].removeprefix("--"): each for each in context.command.params}
    given = {
        key
        for key, parameter in parameters.items()
        if context.get_parameter_source(parameter.name or "") == ParameterSource.COMMANDLINE
    }
    if given.intersection(_TRAFFIC):
        given.update(_TRAFFIC, ["labels"])
    values = {}
    for setting in settings:
        key = setting.key.replace("_", "-")
        if key in _ONLY_AS_FLAGS:
            raise WafsimError(f"--{key} works only on the command line", setting.position)
        if key not in parameters:
            close = get_close_matches(key, parameters.keys() - _ONLY_AS_FLAGS, 1)
            hint = (
                f"did you mean '{close[0]}'?" if close else f"see '{context.command_path} --help'"
            )
            raise WafsimError(f"unknown setting '{setting.key}'; {hint}", setting.position)
        value = _converted(setting, parameters[key], context)
        if key not in given:
            values[parameters[key].name or key] = value
    return values


def _converted(setting: "Setting", parameter: click.Parameter, context: click.Context) -> Any:
    takes_many = parameter.multiple or parameter.nargs == -1
    types, wanted = _types_of(parameter.type)
    items = setting.value if takes_many and isinstance(setting.value, list) else [setting.value]
    if any(type(item) not in types for item in items):
        cause = f"'{setting.key}' must be {wanted}{', or a list of such' * takes_many}"
        raise WafsimError(cause, setting.position)
    folder = os.path.dirname(setting.position.file)
    items = [_from_folder(folder, item, parameter) for item in items]
    try:
        return parameter.type_cast_value(context, items if takes_many else items[0])
    except (click.BadParameter, ValueError) as error:
        raise WafsimError(f"'{setting.key}': {error}", setting.position) from None


def _types_of(kind: click.ParamType[Any]) -> tuple[tuple[type, ...], str]:
    if isinstance(kind, click.types.BoolParamType):
        return (bool,), "true or false, without quotes"
    if isinstance(kind, click.types.IntParamType):
        return (int,), "a whole number without quotes, such as 2"
    if isinstance(kind, click.types.FloatParamType):
        return (int, float), "a number without quotes or a unit, such as 5"
    return (str,), "text in quotes"


def _from_folder(folder: str, item: Any, parameter: click.Parameter) -> Any:
    from wafsim.model.urls import is_url

    if parameter.name == "lua_map":
        production, _, local = item.partition("=")
        return f"{production}={os.path.join(folder, local)}" if local else item
    is_ref = parameter.name == "baseline" and item.startswith("git:")
    if not isinstance(parameter.type, click.Path) or item in ("", "-") or is_ref or is_url(item):
        return item
    return os.path.join(folder, os.path.expanduser(item))
