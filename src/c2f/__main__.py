"""``python -m c2f`` is the ``c2f`` command."""

from c2f.cli import main

if __name__ == "__main__":
    main(prog_name="c2f")
