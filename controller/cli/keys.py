"""swingup keys"""

from typing import Annotated

import typer

from controller.cli.common import JsonOption, show

app = typer.Typer()


@app.command(rich_help_panel="Rig")
def keys(
    trust: Annotated[
        str | None,
        typer.Option(metavar="HOST=KEY", help="Trust another machine's public key."),
    ] = None,
    forget: Annotated[str | None, typer.Option(metavar="HOST", help="Stop trusting it.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Make and show the CURVE keys that endpoints beyond this machine need."""
    from hardware import keys as store

    if trust:
        host, _, key = trust.partition("=")
        store.trust(host.strip(), key)
    if forget:
        store.forget(forget)
    own = store.own_keys()
    text = [
        f"This machine's public key is {own.public}",
        "On the other machine, with this one's name or address as HOST, run:",
        f"  swingup keys --trust HOST={own.public}",
        *(f"Trusted: {host} {key}" for host, key in own.trusted.items()),
    ]
    result = {"public": own.public, "trusted": own.trusted, "file": store.keys_path()}
    show(result, "\n".join(text), as_json)
