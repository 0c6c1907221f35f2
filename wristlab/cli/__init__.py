"""The `wristlab` command.

Each module here lists its commands in `COMMANDS`. Commands import what they need when they run,
so that `--help` does not wait for NumPy.
"""

import importlib
import pkgutil
from typing import Any

import click


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (ValueError, OSError) as error:
            if ctx.params["traceback"]:
                raise
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="wristlab")
@click.option("--traceback", is_flag=True, help="Show where in the code an error arose.")
def main(traceback: bool) -> None:
    """A course on recognising activity from a wrist accelerometer."""


for _module in pkgutil.iter_modules(__path__):
    for _command in importlib.import_module(f"{__name__}.{_module.name}").COMMANDS:
        main.add_command(_command)
