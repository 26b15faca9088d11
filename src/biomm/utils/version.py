"""The one source of the package's version."""

VERSION = "0.3.0"
