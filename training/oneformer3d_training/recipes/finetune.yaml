# Teach any checkpoint new rooms or classes. It is the default with --start.
model:
  base: start
stages:
  - {steps: 600, learning_rate: 0.0003, class_rate_factor: 30, weight_decay: 0, seed: 1000, validations: 5}
