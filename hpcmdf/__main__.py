import sys

from hpcmdf.cli import main

sys.exit(main())
