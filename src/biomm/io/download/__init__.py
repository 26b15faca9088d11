"""Download, verify and cache source files."""
