"""Tests of whether a design can identify a model, and whether a fit suits its votes."""
