import sys

from tests.conformance.check_api.commands import main

sys.exit(main())
