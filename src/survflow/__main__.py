"""`python -m survflow` is the `survflow` command."""

from .cli import main

if __name__ == "__main__":
    main()
