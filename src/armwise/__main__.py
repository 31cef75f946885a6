"""Run the command line as `python -m armwise`."""

from armwise.cli import main

if __name__ == "__main__":
    main()
