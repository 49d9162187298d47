"""From labelled scenes to the batches of a training step."""
