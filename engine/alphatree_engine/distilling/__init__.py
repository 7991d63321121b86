"""One small tree, taught by an ensemble. `student` puts the steps together."""
