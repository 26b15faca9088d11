"""The names of the estimated covariates, each with the source of its reference table."""

ESTIMATED_COVARIATES = {"estimated_smoking": "smoking", "estimated_cells": "cells"}
