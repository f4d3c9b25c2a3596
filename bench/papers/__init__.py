"""The experiments and the convergence rates of the CODA and FdeHBO papers."""
