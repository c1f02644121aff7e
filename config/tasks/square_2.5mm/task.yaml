# A c2f task. moving.stl and fixed.stl lie beside it: assembled, in millimetres, +z the way out.
format: 1
clearance_mm: 2.5  # Per side.
depth_mm: 40  # From first overlap to the seat.
bottleneck_mm: 30  # The fine stage starts this far above the entry.
twist_deg: 0  # A turn on the seat that locks the part, anticlockwise from above.
symmetry:  # How many turns about z are alike; 0 is round.
  fit: 4
  fixed: 4
  moving: 4
grasp:  # The middle between the fingertips, and their opening. They close along y; the camera looks from +x.
  x_mm: 0
  y_mm: 0
  height_mm: 4
  width_mm: 60
fingers:
  length_mm: 75
  width_mm: 12
  thickness_mm: 6
force_limit_n: 25  # The arm stops at this force; 10 to 30.
model: square  # A shipped model. One that 'c2f train' wrote into this folder comes first.
