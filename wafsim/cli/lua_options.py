"""The `--lua-*` options, which reach a command as one argument, `lua`."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import Any

import click

from wafsim.cli.options import INPUT, together
from wafsim.model.lua_options import REGEX_LIBRARIES, RUNTIMES, VM_MODES, LuaOptions

_OPTIONS = together(
    click.option(
        "--lua-init", multiple=True, type=INPUT, metavar="FILE", help="nginx's init_by_lua script."
    ),
    click.option(
        "--lua-map",
        multiple=True,
        metavar="PATH[=DIR]",
        help="Read a directory of production from the script's own, or from DIR.",
    ),
    click.option(
        "--lua-shared",
        multiple=True,
        metavar="NAME=SIZE",
        help="A lua_shared_dict, such as limits=10m. Default: any that the script asks for.",
    ),
    click.option(
        "--lua-body-buffer",
        metavar="SIZE",
        help="nginx's client_body_buffer_size. Default: every body stays in memory.",
    ),
    click.option(
        "--lua-regex",
        type=click.Choice(REGEX_LIBRARIES),
        help="The library behind ngx.re. Default: pcre2, or pcre if this machine's nginx has that.",
    ),
    click.option(
        "--lua-vm",
        type=click.Choice(VM_MODES),
        help="Keep a ModSecurity script's VM, or start one each time, as ModSecurity does.",
    ),
    click.option(
        "--lua-runtime",
        type=click.Choice(RUNTIMES),
        help="The Lua for ModSecurity scripts. Default: the dialect's, or with --engine luajit, "
        "luajit.",
    ),
    click.option(
        "--lua-allow-ffi",
        is_flag=True,
        help="Let scripts use ffi, and so do anything that you can.",
    ),
)


def lua_options(command: Callable[..., int]) -> Callable[..., int]:
    @wraps(command)
    def with_one_argument(**arguments: Any) -> int:
        values = (arguments.pop(f"lua_{field.name}") for field in fields(LuaOptions))
        return command(lua=LuaOptions(*values), **arguments)

    return _OPTIONS(with_one_argument)
