"""Sets of values and of records, on which the index and the proofs are built."""
