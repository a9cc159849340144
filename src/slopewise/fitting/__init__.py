"""Each kind of fit chooses a route through the solvers and returns a solution."""
