# The bundled model. Its data:
#   oneformer3d simulate -o data/rooms --rooms 2400 --furniture /usr/share/sweethome3d/furniture
stages:
  - steps: 9600
saves_half: true
licence: >-
  Apache-2.0. Trained on renderings of furniture from the Sweet Home 3D libraries (CC0 1.0 and CC BY 3.0) by eTeks,
  Blend Swap's contributors, Kator Legaz, Reallusion and Scopia; see NOTICE.
provenance: The robot recipe of ros2_oneformer3d.
