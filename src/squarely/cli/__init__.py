"""The `squarely` command. Each command imports what it needs, so that `--help` is instant."""


def main() -> None:
    try:
        from squarely.cli.app import app
        from squarely.cli.running import run

        run(app)
    except KeyboardInterrupt:  # during those imports; after them, `run` sees to it
        raise SystemExit(130) from None
