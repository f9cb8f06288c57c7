import sys

from crowdstan._cli import main

sys.exit(main())
