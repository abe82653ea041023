"""The steps of putting a defect on another surface. NumPy and OpenCV only, but for `screening`."""
