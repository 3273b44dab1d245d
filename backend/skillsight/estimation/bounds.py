"""EM's bounds on the parameters whose maximum likelihood estimates can be infinite."""

MAX_SLOPE = 8.0
MAX_DIFFICULTY = 25.0
MAX_TESTLET_SD = 4.0
