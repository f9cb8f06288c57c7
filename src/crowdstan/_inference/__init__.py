"""Run an engine, and judge its convergence."""
