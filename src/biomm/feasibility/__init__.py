"""Sample-size requirements: worst-case PAC bounds, and a measured learning curve."""
