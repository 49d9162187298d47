"""Everything that makes or judges a model. Inference never imports this package."""
