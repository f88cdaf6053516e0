"""What every learner works on: binned rows, clauses and their covers."""
