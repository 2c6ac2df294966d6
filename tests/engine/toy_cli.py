"""The hpcmdf command, with the toy analysis as one more kind."""

import sys

from hpcmdf.analyses import KINDS
from hpcmdf.cli import main

KINDS["toy"] = "toy"

if __name__ == "__main__":
    sys.exit(main())
