"""Model selection: how well a model does on new rows, at which size, and beside which others."""
