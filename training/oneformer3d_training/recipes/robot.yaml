# The bundled model. docs/training.md gives the command that simulates its data.
# Each stage can start from the bundled weights: --stage N --start robot.
stages:
  - {steps: 9600}
  - {steps: 1000, trains: image_classifier, seed: 2}
  - {steps: 2000, learning_rate: 0.001, class_rate_factor: 5, seed: 3}
  - {steps: 650, learning_rate: 0.0004, class_rate_factor: 5, seed: 4}
saves_half: true
licence: >-
  Apache-2.0. Trained on renderings of furniture and textures from the Sweet Home 3D libraries (CC0 1.0, CC BY 3.0 and
  CC BY 4.0) by eTeks, Blend Swap's contributors, Kator Legaz, Reallusion, Scopia and Ola-Kristian Hoff, of the YCB
  objects (CC BY 4.0), and of images from AWS RoboMaker's worlds (MIT-0); see NOTICE.
provenance: The robot recipe of ros2_oneformer3d.
