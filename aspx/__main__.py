"""`python -m aspx` is the `aspx` command."""

from aspx._cli.main import main

if __name__ == "__main__":
    main(prog_name="aspx")
