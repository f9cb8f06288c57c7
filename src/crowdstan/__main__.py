import sys

from crowdstan._apps.cli import main

sys.exit(main())
