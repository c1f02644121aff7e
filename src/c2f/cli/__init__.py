"""The ``c2f`` command. Each module here is one subcommand, and imports its heavy parts when it runs."""

import os
import pkgutil
from importlib import import_module
from typing import Any

import click

from c2f.errors import C2FError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(m.name for m in pkgutil.iter_modules(__path__) if not m.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in self.list_commands(ctx) else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except C2FError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands)
@click.version_option(package_name="c2f")
def main() -> None:
    """Fit one part onto another with a robot arm and one wrist camera."""
    # The matrices are small, and work is spread a process a core.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
